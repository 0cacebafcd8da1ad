#pragma once

#include <memory>

#include "dataplane/common/bytes.hpp"

namespace sluice::dataplane::shm {

// Throws SLUICE_INVALID unless the file has this length and can never lose it. Touching a mapping
// beyond the end of its file is a SIGBUS.
void require_sealed(int memfd, std::uint64_t length);

// A writer's region as read-only memory. It needs neither the descriptor nor the writer to last.
class Mapping {
 public:
  Mapping(int memfd, std::uint64_t length);

  [[nodiscard]] ByteView bytes() const { return bytes_; }

 private:
  struct Unmapper {
    std::size_t size;
    void operator()(void* start) const noexcept;
  };

  std::unique_ptr<void, Unmapper> reservation_{nullptr, {0}};
  ByteView bytes_;
};

}  // namespace sluice::dataplane::shm
