// A forked child has a copy of every stream without its threads, and shares the streams' sockets,
// rings and contact files with its parent. Whatever it did with them would hurt the parent.
#pragma once

#include <cstdint>

#include "control/descriptor.hpp"

namespace sluice::control {

// Remembers the process that made it, without a system call.
class HomeProcess {
 public:
  HomeProcess();
  [[nodiscard]] bool is_this_one() const;

 private:
  std::uint64_t generation_;
};

// Children close their copy of `file` while this lives, so that its lock dies with this process.
class KeptFromChildren {
 public:
  explicit KeptFromChildren(const Descriptor& file);
  KeptFromChildren(const KeptFromChildren&) = delete;
  KeptFromChildren& operator=(const KeptFromChildren&) = delete;
  ~KeptFromChildren();

 private:
  int fd_;
};

}  // namespace sluice::control
