#include "base/fork.hpp"

#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <bit>
#include <charconv>
#include <cstring>
#include <mutex>
#include <new>
#include <stdexcept>
#include <tuple>
#include <utility>

namespace sluice::inline base {

// Nothing here has a destructor, since a stream may be a static object too.
struct ForkState {
  static constexpr std::size_t most_descriptors = 1 << 20;  // the usual ceiling of `ulimit -n`

  std::uint32_t generation = 0;  // changes only in a child, while it has one thread
  std::array<std::atomic<std::uint64_t>, most_descriptors / 64> close_on_fork{};
  std::mutex mutex;
  CloseSocketsOnFork* addresses = nullptr;

  void close_marked_descriptors() {
    for (std::size_t word = 0; word < close_on_fork.size(); ++word) {
      if (close_on_fork[word] == 0) continue;
      for (std::uint64_t bits = close_on_fork[word].exchange(0); bits != 0; bits &= bits - 1)
        close(static_cast<int>(64 * word) + std::countr_zero(bits));
    }
  }

  void close_if_at_an_address(int fd) const {
    for (const CloseSocketsOnFork* each = addresses; each != nullptr; each = each->next_)
      if (each->covers(fd)) return static_cast<void>(close(fd));
  }

  // By system calls alone, as another thread of the parent may have been inside malloc.
  void close_sockets_at_addresses() const {
    const int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return;
    alignas(dirent64) std::array<char, 4096> entries{};
    for (long size = 0; (size = syscall(SYS_getdents64, folder, &entries, sizeof entries)) > 0;)
      for (long at = 0; at < size;) {
        const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
        const std::string_view name = entry->d_name;
        if (int fd = -1; std::from_chars(name.begin(), name.end(), fd).ec == std::errc())
          close_if_at_an_address(fd);
        at += entry->d_reclen;
      }
    close(folder);
  }

  void enter_child() {
    const int programs_errno = errno;
    ++generation;
    close_marked_descriptors();
    if (addresses != nullptr) close_sockets_at_addresses();
    addresses = nullptr;
    mutex.unlock();
    errno = programs_errno;
  }
};

namespace {

constinit ForkState fork_state;

void watch_for_forks() {
  static const int error =
      pthread_atfork([] { fork_state.mutex.lock(); }, [] { fork_state.mutex.unlock(); },
                     [] { fork_state.enter_child(); });
  if (error != 0) throw std::bad_alloc();  // ENOMEM is its only error.
}

}  // namespace

ForkDetector::ForkDetector() : generation_(fork_state.generation) { watch_for_forks(); }

bool ForkDetector::has_forked() const noexcept { return generation_ != fork_state.generation; }

void set_close_on_fork(int fd, bool on) noexcept {
  const auto number = static_cast<std::size_t>(fd);
  if (number >= ForkState::most_descriptors) return;
  std::atomic<std::uint64_t>& word = fork_state.close_on_fork[number / 64];
  const std::uint64_t bit = std::uint64_t{1} << number % 64;
  on ? word |= bit : word &= ~bit;
}

void withhold_from_children(std::span<const std::byte> mapping) noexcept {
  std::ignore = madvise(const_cast<std::byte*>(mapping.data()), mapping.size(), MADV_DONTFORK);
}

CloseSocketsOnFork::CloseSocketsOnFork(const std::string& numeric_address, std::uint16_t port) {
  sockaddr_in ipv4{.sin_family = AF_INET, .sin_port = htons(port)};
  if (inet_pton(AF_INET, numeric_address.c_str(), &ipv4.sin_addr) == 1) {
    std::memcpy(&address_, &ipv4, size_ = sizeof ipv4);
  } else if (inet_pton(AF_INET6, numeric_address.c_str(), &address_.sin6_addr) == 1) {
    address_.sin6_family = AF_INET6;
    address_.sin6_port = htons(port);
    size_ = sizeof address_;
  } else {
    throw std::invalid_argument(numeric_address + " is no IP address");
  }
  const std::lock_guard lock(fork_state.mutex);
  next_ = std::exchange(fork_state.addresses, this);
}

CloseSocketsOnFork::~CloseSocketsOnFork() {
  const std::lock_guard lock(fork_state.mutex);
  CloseSocketsOnFork** link = &fork_state.addresses;
  while (*link != nullptr && *link != this) link = &(*link)->next_;
  if (*link == this) *link = next_;
}

bool CloseSocketsOnFork::covers(int socket) const noexcept {
  const auto is_address = [this](const sockaddr_in6& end) {
    return std::memcmp(&end, &address_, size_) == 0;
  };
  int type = 0;
  socklen_t size = sizeof type;
  if (getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &size) != 0 || type != SOCK_STREAM)
    return false;
  sockaddr_in6 end{};
  size = sizeof end;
  if (getsockname(socket, reinterpret_cast<sockaddr*>(&end), &size) == 0 && is_address(end))
    return true;
  // Unlike getpeername, this also knows where a socket is still connecting to.
  size = size_;
  return getsockopt(socket, SOL_SOCKET, SO_PEERNAME, &end, &size) == 0 && is_address(end);
}

}  // namespace sluice::inline base
