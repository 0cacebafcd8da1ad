#include "stream/options/option_value.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <optional>
#include <sstream>

#include "base/spelling.hpp"
#include "runtime/failure.hpp"

namespace sluice::stream {
namespace {

template <class Number, class... Format>
bool parse_whole(std::string_view text, Number& number, Format... format) {
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, format...);
  return error == std::errc() && end == text.data() + text.size();
}

using Units = std::map<std::string, double>;

// A number such as 2, +0.5 or 1e9, and one of the units. Empty if the text is anything else.
std::optional<double> quantity(std::string_view text, const Units& units) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const auto unit = units.find(lower_case(trimmed(text.substr(end - text.data()))));
  if (error != std::errc() || unit == units.end() || !std::isfinite(number)) return std::nullopt;
  return number * unit->second;
}

// A lone letter is a power of 1024, as it is to Slurm, dd and the kernel.
Units size_units() {
  Units units{{"", 1}, {"b", 1}, {"bytes", 1}};
  for (int power = 1; const std::string prefix : {"k", "m", "g", "t"}) {
    units[prefix] = units[prefix + "i"] = units[prefix + "ib"] = std::pow(1024.0, power);
    units[prefix + "b"] = std::pow(1000.0, power++);
  }
  return units;
}

}  // namespace

bool OptionValue::is_among(std::initializer_list<std::string_view> words) const {
  return std::ranges::count(words, lower_case(text)) > 0;
}

bool OptionValue::is_unlimited() const {
  return is_among({"none", "inf", "+inf", "infinity", "infinite", "unlimited", "never", "forever"});
}

bool OptionValue::boolean() const {
  return choice({"false", "true", "off", "on", "no", "yes", "0", "1"}) % 2 == 1;
}

std::uint64_t OptionValue::count(std::uint64_t most) const {
  const std::optional<double> number = quantity(text, {{"", 1}});
  if (!number || *number < 0 || *number > static_cast<double>(most) ||
      *number != std::floor(*number))
    reject(fmt::format("give a whole number from 0 to {}", most));
  return static_cast<std::uint64_t>(*number);
}

std::uint64_t OptionValue::size() const {
  if (is_unlimited()) return 0;
  const std::optional<double> bytes = quantity(text, size_units());
  if (!bytes || *bytes < 0 || *bytes >= 0x1p62)
    reject("give bytes, or a size such as 512MiB, 512M or 2GB");
  return static_cast<std::uint64_t>(std::ceil(*bytes));
}

std::chrono::duration<double> OptionValue::seconds() const {
  const Units units{{"", 1},       {"s", 1},        {"sec", 1},      {"secs", 1},
                    {"second", 1}, {"seconds", 1},  {"ms", 1e-3},    {"m", 60},
                    {"min", 60},   {"mins", 60},    {"minute", 60},  {"minutes", 60},
                    {"h", 3600},   {"hr", 3600},    {"hour", 3600},  {"hours", 3600},
                    {"d", 86'400}, {"day", 86'400}, {"days", 86'400}};
  const std::optional<double> seconds = is_unlimited() ? -1 : quantity(text, units);
  if (!seconds) reject("give a number of seconds, such as 30 or 0.5, a time such as 5min, or inf");
  return std::chrono::duration<double>(*seconds);
}

unsigned OptionValue::file_mode() const {
  unsigned mode = 0;
  const std::string_view digits = lower_case(text).starts_with("0o") ? text.substr(2) : text;
  if (!parse_whole(digits, mode, 8) || mode > 0777 || (mode & 0400) == 0)
    reject("give an octal mode that lets the owner read, such as 0600 or 0640");
  return mode;
}

std::size_t OptionValue::choice(std::initializer_list<std::string_view> names) const {
  const auto* found = std::ranges::find(names, lower_case(text), lower_case);
  if (found == names.end())
    reject(fmt::format("did you mean {}? The values are {}", nearest(text, names), listed(names)));
  return static_cast<std::size_t>(found - names.begin());
}

std::vector<std::string> OptionValue::plane_names() const {
  constexpr std::size_t most_planes = 16;
  std::vector<std::string> names;
  std::string words = lower_case(text);
  std::ranges::replace_if(
      words, [](char c) { return c == ',' || c == ';'; }, ' ');
  std::istringstream list(words);
  for (std::string name; list >> name;) names.push_back(std::move(name));
  if (names.empty() || names.size() > most_planes || !std::ranges::all_of(names, is_plane_name))
    reject("give up to 16 planes, separated by commas, such as shm,rdma,sockets");
  return names;
}

void OptionValue::reject(std::string_view advice) const {
  throw Error(ErrorCode::invalid_option,
              fmt::format("the option {} cannot be {}: {}", key, quoted(text), advice));
}

// It becomes part of a file's name.
bool is_plane_name(std::string_view name) {
  return !name.empty() && name.size() <= 64 &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string_view::npos;
}

std::string_view unquoted(std::string_view text) {
  text = trimmed(text);
  const bool has_quotes = text.size() >= 2 && text.front() == text.back() &&
                          (text.front() == '"' || text.front() == '\'');
  return has_quotes ? trimmed(text.substr(1, text.size() - 2)) : text;
}

// A contact is longer than this, and its secret lies beyond.
std::string Quote::operator()(std::string_view text) const {
  constexpr std::size_t longest = 60;
  return fmt::format("'{}{}'", text.substr(0, longest), text.size() > longest ? "..." : "");
}

}  // namespace sluice::stream
