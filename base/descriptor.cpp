#include "base/descriptor.hpp"

#include <unistd.h>

namespace sluice::inline base {

Descriptor::Descriptor(int fd) : fd_(fd) {
  if (fd_ >= 0) set_close_on_fork(fd_, true);
}

// In a child the number may be another file's by now. Linux releases it whatever close returns.
Descriptor::~Descriptor() {
  if (fd_ < 0 || home_.has_forked()) return;
  set_close_on_fork(fd_, false);
  close(fd_);
}

}  // namespace sluice::inline base
