#include "tools/conformance/rig.hpp"

#include <poll.h>

#include <algorithm>

#include "base/random.hpp"

namespace sluice::conformance {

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
  // Writers listen for real, so the secret is a real one.
  static const auto secret = base::random_value<plugin::Secret>();
  plugin::Config config = subject.config;
  config.role = role;
  config.secret = secret;
  config.log = plugin::Config().log;
  return config;
}

void replace_pages(std::span<std::byte> pages, int protection) {
  constexpr int in_place = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
  if (mmap(pages.data(), pages.size(), protection, in_place, -1, 0) == MAP_FAILED)
    throw base::SystemError("mmap", errno);
}

bool sleep_on(const sluice_wait& wait, Clock::duration longest, int alarm) {
  if (wait.longest_sleep_us >= 0 &&
      wait.longest_sleep_us < std::chrono::ceil<std::chrono::microseconds>(longest).count())
    longest = std::chrono::microseconds(wait.longest_sleep_us);
  const auto nanoseconds = std::max<std::int64_t>(std::chrono::nanoseconds(longest).count(), 0);
  const timespec limit{nanoseconds / std::nano::den, nanoseconds % std::nano::den};
  std::array<pollfd, 2> watched{{{wait.fd, POLLIN}, {alarm, POLLIN}}};
  const int ready = ppoll(watched.data(), watched.size(), &limit, nullptr);
  if (ready < 0 && errno != EINTR) base::checked(ready, "ppoll");
  require((watched[0].revents & POLLNVAL) == 0, "prepare_wait gave a descriptor that is not open");
  return ready == 0 && nanoseconds > 0;
}

}  // namespace sluice::conformance
