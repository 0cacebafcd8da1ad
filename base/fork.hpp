// A forked child has a copy of every object without its threads, and would share its parent's
// sockets, locks and memory. These keep it from holding on to any of them.
#pragma once

#include <netinet/in.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace sluice::inline base {

// Remembers the process that made it, without a system call.
class ForkDetector {
 public:
  ForkDetector();
  [[nodiscard]] bool has_forked() const noexcept;

 private:
  std::uint32_t generation_;
};

// Linux has no FD_CLOFORK. Descriptor calls this for all that it owns.
void set_close_on_fork(int fd, bool on) noexcept;

// Leaves a whole mapping out of children. It cannot fail, since it splits none.
void withhold_from_children(std::span<const std::byte> mapping) noexcept;

// While this lives, a child closes each TCP socket that has the address at either end. It is for a
// library that does not give its sockets away.
class CloseSocketsOnFork {
 public:
  CloseSocketsOnFork(const std::string& numeric_address, std::uint16_t port);
  CloseSocketsOnFork(const CloseSocketsOnFork&) = delete;
  CloseSocketsOnFork& operator=(const CloseSocketsOnFork&) = delete;
  ~CloseSocketsOnFork();

 private:
  friend struct ForkState;
  [[nodiscard]] bool covers(int socket) const noexcept;

  ForkDetector starts_the_watch_;
  CloseSocketsOnFork* next_ = nullptr;
  sockaddr_in6 address_{};  // or a sockaddr_in
  socklen_t size_ = 0;
};

}  // namespace sluice::inline base
