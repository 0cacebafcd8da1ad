#include "dataplane/rdma/serve/serving_endpoint.hpp"

namespace sluice::rdma {

WriterAddress ServingEndpoint::address(const std::string& job_key) const {
  const Domain& domain = endpoint_->domain();
  const Candidate& chosen = domain.candidate();
  return {.library_version = fi_version(),
          .address_format = domain.info().addr_format,
          .longest_read = domain.info().ep_attr->max_msg_size,
          .wants_doorbell = wants_doorbell(),
          .provider = chosen.provider.name(),
          .fabric = chosen.fabric,
          .domain = chosen.domain,
          .subnet = chosen.subnet,
          .job_key = job_key,
          .name = {endpoint_->name().begin(), endpoint_->name().end()}};
}

// Whatever progress was granted: several providers promise it and serve nothing unless polled.
void ServingEndpoint::poll(const Config& config) {
  const std::span<const FabricEvent> events = endpoint_->poll();
  for (const FabricEvent& event : events)
    if (!event.error.empty())
      config.log(SLUICE_LOG_DEBUG, "serving a reader failed: " + event.error);
  if (wants_doorbell()) doorbell_.listen(*endpoint_, events);
  memory_.drop_expired();
}

std::optional<std::chrono::microseconds> ServingEndpoint::longest_sleep() {
  if (endpoint_->wait_descriptor() >= 0) {
    // A descriptor does not announce everything: ofi_rxm may accept connections on a timer.
    constexpr std::chrono::milliseconds backstop{25};
    if (!endpoint_->may_sleep()) return std::nullopt;
    return backstop;
  }
  if (const auto sleep = doorbell_.longest_sleep(); sleep.count() > 0) return sleep;
  return spinner_.pause();
}

}  // namespace sluice::rdma
