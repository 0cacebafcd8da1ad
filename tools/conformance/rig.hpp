// What the checks' writers and readers are made of.
#pragma once

#include <fmt/core.h>

#include <system_error>

#include "plugin_api/host/plane.hpp"
#include "tools/conformance/conformance.hpp"

namespace sluice::conformance {

using Bytes = std::vector<std::byte>;
using Clock = std::chrono::steady_clock;
using plugin::ByteView;
using plugin::Failure;

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;

// How long a check watches for something that must not happen, or need not.
inline constexpr std::chrono::milliseconds a_while{100};

// Either ends a check.
struct Breach : std::runtime_error {
  using runtime_error::runtime_error;
};
struct NotApplicable : std::runtime_error {
  using runtime_error::runtime_error;
};

template <class... Arguments>
void require(bool kept, fmt::format_string<Arguments...> complaint, Arguments&&... arguments) {
  if (!kept) throw Breach(fmt::format(complaint, std::forward<Arguments>(arguments)...));
}

// For the suite's own system calls.
template <class Result>
Result checked(Result result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

template <class Call>
std::optional<Failure> failure_of(Call call) {
  try {
    call();
    return std::nullopt;
  } catch (const Failure& failure) {
    return failure;
  }
}

std::string name_of(sluice_status status);

// For the failure of `what`, which must also say why.
void require_status(const std::optional<Failure>& failure, sluice_status status,
                    std::string_view what);

plugin::Config config_for(const TestSubject& subject, std::uint32_t role);

class File {
 public:
  File(int fd, const char* call) : fd_(checked(fd, call)) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] int get() const { return fd_; }

 private:
  int fd_;
};

struct Unmap {
  std::size_t size;
  void operator()(std::byte* start) const noexcept;
};
using Pages = std::unique_ptr<std::byte, Unmap>;

// Of the file, or else anonymous.
Pages map_pages(std::size_t size, int fd = -1);
// Puts new anonymous pages at the same addresses.
void replace_pages(const Pages& pages, int protection);

// Sleeps just as the plane says, so that a missing wake-up shows. `alarm` is another descriptor to
// wake on. True if nothing cut the sleep short.
bool sleep_on(const sluice_wait& wait, Clock::duration longest, int alarm = -1);

}  // namespace sluice::conformance
