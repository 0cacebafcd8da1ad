// Staging memory for a StepBuilder that has no pool: one chunk, filled from its start.
#pragma once

#include "stream/writer/step_builder.hpp"

namespace sluice::test {

class PlainStaging final : public stream::StagingMemory {
 public:
  // Without memory, blocks get places and no addresses.
  explicit PlainStaging(std::span<std::byte> memory = {}) : memory_(memory) {}

  stream::StagingSpan take(const stream::StagingRequest& request) override {
    const std::uint64_t bytes = request.bytes;
    const std::uint64_t offset = std::exchange(used_, used_ + bytes);
    return {{0, offset}, memory_.empty() ? nullptr : memory_.subspan(offset, bytes).data()};
  }
  void restart() { used_ = 0; }

 private:
  std::span<std::byte> memory_;
  std::uint64_t used_ = 0;
};

}  // namespace sluice::test
