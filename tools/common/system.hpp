// Owners and checks for the few system calls that the command makes.
#pragma once

#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <span>
#include <string>
#include <system_error>

#include "base/descriptor.hpp"

namespace sluice::tools {

using base::Descriptor;

template <class Result>
Result check_system(Result result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

// Memory that stays shared across a fork: a file's, or anonymous.
class SharedMemory {
 public:
  explicit SharedMemory(std::size_t size, int fd = -1) {
    const int flags = fd < 0 ? MAP_SHARED | MAP_ANONYMOUS : MAP_SHARED;
    void* address = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, fd, 0);
    check_system(address == MAP_FAILED ? -1 : 0, "mmap");
    bytes_ = {static_cast<std::byte*>(address), size};
  }
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory() { munmap(bytes_.data(), bytes_.size()); }

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

 private:
  std::span<std::byte> bytes_;
};

inline std::string host_name() {
  utsname system{};
  check_system(uname(&system), "uname");
  return system.nodename;
}

}  // namespace sluice::tools
