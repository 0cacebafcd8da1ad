#pragma once

#include <utility>

#include "base/fork.hpp"

namespace sluice::inline base {

// Owns a file descriptor. A forked child does not get it: a socket or a lock that a child held open
// would hide this process's death, and a memfd would keep its memory.
class Descriptor {
 public:
  Descriptor() = default;
  // A negative number makes an empty one, and leaves errno as it is.
  explicit Descriptor(int fd);
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)), home_(other.home_) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    std::swap(home_, other.home_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const noexcept { return fd_; }
  explicit operator bool() const noexcept { return fd_ >= 0; }

 private:
  int fd_ = -1;
  ForkDetector home_;
};

}  // namespace sluice::inline base
