// The writer's side: it opens its rails, and registers each region on all of them.
#include "dataplane/rdma/serve/writer.hpp"

#include <algorithm>

#include "dataplane/rdma/discovery/advice.hpp"
#include "dataplane/rdma/discovery/job_key.hpp"
#include "dataplane/rdma/discovery/ranking.hpp"
#include "dataplane/rdma/fabric/device_selector.hpp"
#include "dataplane/rdma/fabric/wait_set.hpp"
#include "dataplane/rdma/serve/serving_endpoint.hpp"

namespace sluice::rdma {
namespace {

class ServedRegion final : public plugin::Region {
 public:
  ~ServedRegion() override {
    for (const auto& [served, entry] : entries_) served->remove(entry, may_be_read_);
  }

  void add(ServedMemory& served, const sluice_memory& memory) {
    entries_.reserve(entries_.size() + 1);
    const auto entry = entries_.emplace_back(&served, served.add(memory)).second;
    keys_.push_back({entry->registration.key, entry->registration.base, memory.length});
  }
  void skip_rail() { keys_.emplace_back(); }

  [[nodiscard]] ByteView key() const noexcept override { return std::as_bytes(std::span(keys_)); }
  void discard() noexcept override { may_be_read_ = false; }

 private:
  std::vector<std::pair<ServedMemory*, ServedMemory::Handle>> entries_;
  std::vector<RemoteKey> keys_;
  bool may_be_read_ = true;
};

class RdmaWriter final : public plugin::Context {
 public:
  explicit RdmaWriter(const Config& config) : selector_(config) {
    selector_.require_candidates();
    std::span<const Candidate> rest = selector_.candidates();
    while (!rest.empty() && !open_rail(rest.front())) rest = rest.subspan(1);
    if (rest.empty()) throw selector_.all_rejected();
    const std::size_t wanted = rdma::count_rails(rest, config);
    for (const Candidate& other : rest)
      if (rails_.size() < wanted && are_equals(other, rest.front())) open_rail(other);
  }

  [[nodiscard]] ByteView address() const noexcept override { return address_; }

  // Each rail counts against the limit on locked memory, and a region can do with the first.
  std::unique_ptr<plugin::Region> register_memory(const sluice_memory& memory) override {
    auto region = std::make_unique<ServedRegion>();
    for (ServingEndpoint& rail : rails_) try {
        region->add(rail.memory(), memory);
      } catch (const CallFailure& failure) {
        if (&rail == &rails_.front()) throw with_advice(failure);
        region->skip_rail();
      }
    return region;
  }

  std::size_t poll(std::span<sluice_completion> /*completions*/) override {
    for (ServingEndpoint& rail : rails_) rail.poll(selector_.config());
    return 0;
  }

  std::optional<sluice_wait> prepare_wait() override { return waits_.prepare_wait(rails_); }

  [[nodiscard]] std::vector<Finding> describe() const override { return selector_.findings(); }

 private:
  bool open_rail(const Candidate& candidate) {
    const std::string job_key = offer_job_key(candidate, selector_.config().secret);
    std::optional<OpenCandidate> opened = selector_.open(candidate, job_key);
    if (!opened) return false;
    ServingEndpoint& rail = rails_.emplace_back(std::move(opened->endpoint));
    waits_.add(rail.endpoint());
    append_address(address_, rail.address(job_key));
    return true;
  }

  DeviceSelector selector_;
  WaitSet waits_;
  std::list<ServingEndpoint> rails_;
  base::Bytes address_;
};

}  // namespace

std::unique_ptr<plugin::Context> open_writer(const Config& config) {
  return std::make_unique<RdmaWriter>(config);
}

}  // namespace sluice::rdma
