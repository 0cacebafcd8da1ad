// What the checks' writers and readers are made of.
#pragma once

#include <fmt/core.h>

#include <stdexcept>

#include "base/mapping.hpp"
#include "base/system_error.hpp"
#include "plugin_api/host/plane.hpp"
#include "tools/conformance/conformance.hpp"

namespace sluice::conformance {

using base::Bytes;
using Clock = std::chrono::steady_clock;
using base::ByteView;
using base::KiB;
using base::MiB;
using plugin::Failure;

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

// Puts new anonymous pages at the same addresses.
void replace_pages(std::span<std::byte> pages, int protection);

// Sleeps just as the plane says, so that a missing wake-up shows. `alarm` is another descriptor to
// wake on. True if nothing cut the sleep short.
bool sleep_on(const sluice_wait& wait, Clock::duration longest, int alarm = -1);

}  // namespace sluice::conformance
