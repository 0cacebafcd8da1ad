// Reads one option's value. Each failure is an invalid_option that says what would be right.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::stream {

struct OptionValue {
  std::string_view key;
  std::string_view text;

  // The words are in lower case.
  [[nodiscard]] bool is_among(std::initializer_list<std::string_view> words) const;
  // "none", "inf" and the like.
  [[nodiscard]] bool is_unlimited() const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::uint64_t count(std::uint64_t most = UINT32_MAX) const;
  // Unlimited is 0.
  [[nodiscard]] std::uint64_t size() const;
  // Unlimited is negative.
  [[nodiscard]] std::chrono::duration<double> seconds() const;
  [[nodiscard]] unsigned file_mode() const;
  // The index of the name that it is.
  [[nodiscard]] std::size_t choice(std::initializer_list<std::string_view> names) const;
  [[nodiscard]] std::vector<std::string> plane_names() const;

  [[noreturn]] void reject(std::string_view advice) const;
};

bool is_plane_name(std::string_view name);
// Trimmed, and without the quotes around it.
std::string_view unquoted(std::string_view text);
// Cut short, if it is too long for a message. As a function it would lose to std::quoted, wherever
// the standard library happens to declare that.
inline constexpr struct Quote { std::string operator()(std::string_view text) const; } quoted;

}  // namespace sluice::stream
