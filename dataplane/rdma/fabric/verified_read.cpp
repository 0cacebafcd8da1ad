#include "dataplane/rdma/fabric/verified_read.hpp"

#include <fmt/core.h>
#include <rdma/fi_rma.h>

#include <thread>

#include "dataplane/rdma/fabric/fabric_buffer.hpp"

namespace sluice::rdma {
namespace {

using namespace std::chrono_literals;

// Members are in the order that lets a failure unwind with the read still in flight.
class SelfRead {
 public:
  SelfRead(const std::shared_ptr<Domain>& domain, std::uint32_t role)
      : memory_(*domain, offset + 2 * length),
        endpoint_(std::make_unique<FabricEndpoint>(domain, role)) {}
  SelfRead(const SelfRead&) = delete;
  SelfRead& operator=(const SelfRead&) = delete;
  ~SelfRead() {
    if (endpoint_) endpoint_->stop();
  }

  std::unique_ptr<FabricEndpoint> run(std::chrono::milliseconds patience) {
    for (std::size_t i = 0; i < source_.size(); ++i) source_[i] = std::byte(i % 251 + 1);
    exposed_ = endpoint_->register_memory(source_, FI_REMOTE_READ);
    if (endpoint_->domain().demands(FI_MR_LOCAL))
      landing_ = endpoint_->register_memory(destination_, FI_READ);
    const fi_addr_t self = endpoint_->resolve(endpoint_->name());
    // A call that is itself slow, as a first connection's may be, counts as a short one.
    Clock::duration waited{};
    for (Clock::time_point last = Clock::now(); !advance(self);) {
      const Clock::time_point now = Clock::now();
      waited += std::min<Clock::duration>(now - std::exchange(last, now), 250ms);
      if (waited > patience)
        throw CallFailure("fi_read", FI_ETIMEDOUT,
                          fmt::format("a read of its own memory was not {} in {} ms",
                                      posted_ ? "completed" : "accepted", patience.count()));
      std::this_thread::sleep_for(100us);
    }
    if (!std::ranges::equal(destination_, source_.subspan(offset)))
      throw CallFailure("fi_read", FI_EIO, "a read of its own memory gave wrong bytes");
    exposed_ = {};
    landing_ = {};
    return std::move(endpoint_);
  }

 private:
  static constexpr std::size_t offset = 24;
  static constexpr std::size_t length = 1000;

  // True once the read is complete.
  bool advance(fi_addr_t self) {
    if (!posted_) {
      const ssize_t result =
          fi_read(endpoint_->handle(), destination_.data(), length, landing_.descriptor, self,
                  exposed_.base + offset, exposed_.key, &context_);
      if (result != -FI_EAGAIN) check(result, "fi_read");
      posted_ = result == 0;
    }
    for (const FabricEvent& event : endpoint_->poll()) {
      if (!event.error.empty()) throw CallFailure("fi_read", FI_EIO, event.error);
      if (event.context == &context_) return true;
    }
    return false;
  }

  FabricBuffer memory_;
  std::span<std::byte> source_ = memory_.bytes().first(offset + length);
  std::span<std::byte> destination_ = memory_.bytes().last(length);
  fi_context2 context_{};
  bool posted_ = false;
  std::unique_ptr<FabricEndpoint> endpoint_;
  MemoryRegion exposed_;
  MemoryRegion landing_;
};

}  // namespace

std::unique_ptr<FabricEndpoint> open_verified(const std::shared_ptr<Domain>& domain,
                                              const Config& config) {
  // Long enough to connect on a busy host, and short enough to leave time for the next candidate.
  return std::make_unique<SelfRead>(domain, config.role)
      ->run(std::max<std::chrono::milliseconds>(config.peer_timeout / 3, 3s));
}

}  // namespace sluice::rdma
