#include "stream/option_value.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <sstream>

#include "control/failure.hpp"
#include "stream/spelling.hpp"

namespace sluice::stream {
namespace {

template <class Number, class... Format>
bool parse_whole(std::string_view text, Number& number, Format... format) {
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, format...);
  return error == std::errc() && end == text.data() + text.size();
}

}  // namespace

bool OptionValue::boolean() const {
  return choice({"false", "true", "off", "on", "no", "yes", "0", "1"}) % 2 == 1;
}

std::uint64_t OptionValue::count(std::uint64_t most) const {
  std::uint64_t number = 0;
  if (!parse_whole(text, number) || number > most)
    reject(fmt::format("give a whole number from 0 to {}", most));
  return number;
}

std::uint64_t OptionValue::size() const {
  static const std::map<std::string, double> units{
      {"", 1},         {"b", 1},    {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30},
      {"tib", 0x1p40}, {"kb", 1e3}, {"mb", 1e6},     {"gb", 1e9},     {"tb", 1e12}};
  if (lower_case(text) == "none") return 0;
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto unit = units.find(lower_case(trimmed(text.substr(digits))));
  double number = 0;
  if (!parse_whole(text.substr(0, digits), number) || unit == units.end() ||
      number * unit->second >= 0x1p62)
    reject(
        "give bytes, or a size such as 512MiB: the units are KiB, MiB, GiB, TiB, kB, MB, GB, TB");
  return static_cast<std::uint64_t>(std::ceil(number * unit->second));
}

std::chrono::duration<double> OptionValue::seconds() const {
  double number = -1;
  if (lower_case(text) != "none" && (!parse_whole(text, number) || !std::isfinite(number)))
    reject("give a number of seconds, such as 30 or 0.5");
  return std::chrono::duration<double>(number);
}

unsigned OptionValue::file_mode() const {
  unsigned mode = 0;
  if (!parse_whole(text, mode, 8) || mode > 0777 || (mode & 0400) == 0)
    reject("give an octal mode that lets the owner read, such as 0600 or 0640");
  return mode;
}

std::size_t OptionValue::choice(std::initializer_list<std::string_view> names) const {
  const auto* found = std::ranges::find(names, lower_case(text), lower_case);
  if (found == names.end())
    reject(fmt::format("did you mean {}? The values are {}", nearest(text, names),
                       control::listed(names)));
  return static_cast<std::size_t>(found - names.begin());
}

std::vector<std::string> OptionValue::plane_names() const {
  constexpr std::size_t most_planes = 16;
  std::vector<std::string> names;
  std::istringstream list(lower_case(text) + ',');
  for (std::string item; std::getline(list, item, ',');) {
    std::string name(trimmed(item));
    if (!is_plane_name(name) || names.size() == most_planes)
      reject("give up to 16 planes, separated by commas, such as shm,rdma,sockets");
    if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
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

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

// A contact is longer than this, and its secret lies beyond.
std::string quoted(std::string_view text) {
  constexpr std::size_t longest = 60;
  return fmt::format("'{}{}'", text.substr(0, longest), text.size() > longest ? "..." : "");
}

}  // namespace sluice::stream
