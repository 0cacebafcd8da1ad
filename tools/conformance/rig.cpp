#include "tools/conformance/rig.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <random>

namespace sluice::conformance {
namespace {

// Writers listen for real, so the secret is a real one.
plugin::Secret new_secret() {
  std::random_device entropy;
  plugin::Secret secret;
  for (std::byte& byte : secret) byte = static_cast<std::byte>(entropy());
  return secret;
}

std::byte* map_or_throw(void* address, std::size_t size, int protection, int flags, int fd) {
  void* const start = mmap(address, size, protection, flags, fd, 0);
  checked(start == MAP_FAILED ? -1 : 0, "mmap");
  return static_cast<std::byte*>(start);
}

}  // namespace

std::string name_of(sluice_status status) {
  constexpr std::array names{"OK",        "AGAIN",     "RETRY",  "UNAVAILABLE", "INVALID",
                             "EXHAUSTED", "PEER_LOST", "DENIED", "CANCELED",    "FAILED"};
  return status >= 0 && status < std::ssize(names) ? fmt::format("SLUICE_{}", names[status])
                                                   : fmt::format("status {}", status);
}

void require_status(const std::optional<Failure>& failure, sluice_status status,
                    std::string_view what) {
  require(failure.has_value(), "{} was accepted", what);
  require(failure->status() == status, "{} gave {} ({}) instead of {}", what,
          name_of(failure->status()), failure->what(), name_of(status));
}

plugin::Config config_for(const TestSubject& subject, std::uint32_t role) {
  static const plugin::Secret secret = new_secret();
  plugin::Config config = subject.config;
  config.role = role;
  config.secret = secret;
  config.log = plugin::Config().log;
  return config;
}

File::~File() { close(fd_); }

void Unmap::operator()(std::byte* start) const noexcept { munmap(start, size); }

Pages map_pages(std::size_t size, int fd) {
  const int flags = fd >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
  return {map_or_throw(nullptr, size, PROT_READ | PROT_WRITE, flags, fd), {size}};
}

void replace_pages(const Pages& pages, int protection) {
  map_or_throw(pages.get(), pages.get_deleter().size, protection,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
}

bool sleep_on(const sluice_wait& wait, Clock::duration longest, int alarm) {
  if (wait.longest_sleep_us >= 0 &&
      wait.longest_sleep_us < std::chrono::ceil<std::chrono::microseconds>(longest).count())
    longest = std::chrono::microseconds(wait.longest_sleep_us);
  const auto nanoseconds = std::max<std::int64_t>(std::chrono::nanoseconds(longest).count(), 0);
  const timespec limit{nanoseconds / std::nano::den, nanoseconds % std::nano::den};
  std::array<pollfd, 2> watched{{{wait.fd, POLLIN}, {alarm, POLLIN}}};
  const int ready = ppoll(watched.data(), watched.size(), &limit, nullptr);
  if (ready < 0 && errno != EINTR) checked(ready, "ppoll");
  require((watched[0].revents & POLLNVAL) == 0, "prepare_wait gave a descriptor that is not open");
  return ready == 0 && nanoseconds > 0;
}

}  // namespace sluice::conformance
