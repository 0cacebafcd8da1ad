// Where a step's blocks are put.
#pragma once

#include <optional>

#include "base/bytes.hpp"

namespace sluice::stream {

namespace gpu {
class Pin;
}

struct StagingPlace {
  std::uint16_t chunk = 0;
  std::uint64_t offset = 0;

  bool operator==(const StagingPlace&) const = default;
};

struct StagingRequest {
  std::uint64_t bytes = 0;
  // It could be read as one with the block before it, if it lay right behind.
  bool continues_last = false;
  // Where it lay in the last step, if its box is the same. There it would need no report.
  std::optional<StagingPlace> last_place{};
};

// Staging memory for one block.
struct StagingSpan {
  StagingPlace place{};
  std::byte* address = nullptr;
};

class StagingMemory {
 public:
  // For the open step.
  virtual StagingSpan take(const StagingRequest& request) = 0;
  // Of all the memory that the last span was taken from. Null if it cannot be pinned.
  virtual gpu::Pin* pin_of_last() { return nullptr; }

 protected:
  ~StagingMemory() = default;
};

}  // namespace sluice::stream
