// The writer's side: it registers regions, and makes progress so that reads of them are served.
#include "dataplane/rdma/serve/writer.hpp"

#include "base/bytes.hpp"
#include "dataplane/rdma/discovery/advice.hpp"
#include "dataplane/rdma/discovery/job_key.hpp"
#include "dataplane/rdma/fabric/device_selector.hpp"
#include "dataplane/rdma/fabric/doorbell.hpp"
#include "dataplane/rdma/fabric/spinner.hpp"
#include "dataplane/rdma/fabric/wire.hpp"
#include "dataplane/rdma/serve/served_memory.hpp"

namespace sluice::rdma {
namespace {

class ServedRegion final : public plugin::Region {
 public:
  ServedRegion(ServedMemory& served, const sluice_memory& memory)
      : served_(served),
        entry_(served.add(memory)),
        key_{entry_->registration.key, entry_->registration.base, memory.length} {}
  ~ServedRegion() override { served_.remove(entry_); }

  [[nodiscard]] ByteView key() const noexcept override { return base::bytes_of(key_); }

 private:
  ServedMemory& served_;
  ServedMemory::Handle entry_;
  RemoteKey key_;
};

class RdmaWriter final : public plugin::Context {
 public:
  explicit RdmaWriter(const Config& config) : selector_(config) {
    selector_.require_candidates();
    for (const Candidate& candidate : selector_.candidates()) {
      const std::string job_key = offer_job_key(candidate, config.secret);
      if (std::optional<OpenCandidate> opened = selector_.open(candidate, job_key)) {
        domain_ = std::move(opened->domain);
        endpoint_ = std::move(opened->endpoint);
        served_.emplace(*endpoint_);
        address_ = encode(address_with(job_key));
        return;
      }
    }
    throw selector_.all_rejected();
  }

  [[nodiscard]] ByteView address() const noexcept override { return address_; }

  std::unique_ptr<plugin::Region> register_memory(const sluice_memory& memory) override {
    try {
      return std::make_unique<ServedRegion>(*served_, memory);
    } catch (const CallFailure& failure) {
      throw with_advice(failure);
    }
  }

  // Whatever progress was granted: several providers promise it and serve nothing unless polled.
  std::size_t poll(std::span<sluice_completion> /*completions*/) override {
    const std::span<const FabricEvent> events = endpoint_->poll();
    for (const FabricEvent& event : events)
      if (!event.error.empty())
        selector_.config().log(SLUICE_LOG_DEBUG, "serving a reader failed: " + event.error);
    if (wants_doorbell()) doorbell_.listen(*endpoint_, events);
    served_->drop_expired();
    return 0;
  }

  std::optional<sluice_wait> prepare_wait() override {
    if (const int descriptor = endpoint_->wait_descriptor(); descriptor >= 0) {
      // A descriptor does not announce everything: ofi_rxm may accept connections on a timer.
      constexpr std::int64_t backstop_us = 25'000;
      if (!endpoint_->may_sleep()) return std::nullopt;
      return sluice_wait{descriptor, backstop_us};
    }
    if (const auto sleep = doorbell_.longest_sleep(); sleep.count() > 0)
      return sluice_wait{-1, sleep.count()};
    if (const auto nap = spinner_.pause()) return sluice_wait{-1, nap->count()};
    return std::nullopt;
  }

  [[nodiscard]] std::vector<Finding> describe() const override { return selector_.findings(); }

 private:
  [[nodiscard]] bool wants_doorbell() const {
    return endpoint_->wait_descriptor() < 0 && !endpoint_->has(Quirk::nic_serves_reads);
  }

  [[nodiscard]] WriterAddress address_with(const std::string& job_key) const {
    const Candidate& chosen = domain_->candidate();
    return {.library_version = fi_version(),
            .address_format = domain_->info().addr_format,
            .longest_read = domain_->info().ep_attr->max_msg_size,
            .wants_doorbell = wants_doorbell(),
            .provider = chosen.provider.name(),
            .fabric = chosen.fabric,
            .domain = chosen.domain,
            .subnet = chosen.subnet,
            .job_key = job_key,
            .name = {endpoint_->name().begin(), endpoint_->name().end()}};
  }

  DeviceSelector selector_;
  Doorbell doorbell_;
  Spinner spinner_;
  std::unique_ptr<Domain> domain_;
  std::unique_ptr<FabricEndpoint> endpoint_;
  std::optional<ServedMemory> served_;
  base::Bytes address_;
};

}  // namespace

std::unique_ptr<plugin::Context> open_writer(const Config& config) {
  return std::make_unique<RdmaWriter>(config);
}

}  // namespace sluice::rdma
