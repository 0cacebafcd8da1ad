#include "stream/options/option_text.hpp"

#include <algorithm>
#include <sluice/error.hpp>

#include "base/text.hpp"
#include "stream/options/option_value.hpp"

namespace sluice::stream {
namespace {

constexpr std::string_view spaces = " \t\r\n";
// A quote that does not open a value stands around an entry, or around the whole list.
constexpr std::string_view separators = " \t\r\n,;'\"";
constexpr std::string_view key_letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";

std::string_view after(std::string_view letters, std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(letters), text.size()));
}

// Empty unless the text begins with Key=.
std::string_view leading_key(std::string_view text) {
  const std::string_view rest = after(key_letters, text);
  return after(spaces, rest).starts_with('=') ? text.substr(0, text.size() - rest.size()) : "";
}

bool is_for_a_plane(std::string_view key) { return key.find('.') != std::string_view::npos; }

// The length of the unquoted value that `text` begins with.
std::size_t value_size(std::string_view key, std::string_view text,
                       std::span<const std::string_view> known_keys) {
  for (std::size_t at = 0; (at = text.find_first_of(separators, at)) != std::string_view::npos;) {
    const std::string_view rest = after(separators, text.substr(at));
    const std::string_view gap = text.substr(at, text.size() - at - rest.size());
    const std::string_view next = leading_key(rest);
    // A plane's own value may be a list such as a=1,b=2.
    const bool is_in_list = is_for_a_plane(key) && !is_for_a_plane(next) &&
                            gap.find_first_of(spaces) == std::string_view::npos &&
                            std::ranges::count(known_keys, lower_case(next), lower_case) == 0;
    if (rest.empty() || (!next.empty() && !is_in_list)) return at;
    at += gap.size();
  }
  return text.size();
}

}  // namespace

std::vector<Options::Entry> split_options(std::string_view text,
                                          std::span<const std::string_view> known_keys) {
  std::vector<Options::Entry> entries;
  while (!(text = after(separators, text)).empty()) {
    const std::string_view key = leading_key(text);
    if (key.empty())
      throw Error(ErrorCode::invalid_option, quoted(text.substr(0, text.find_first_of(spaces))) +
                                                 " is not of the form Key=Value");
    text.remove_prefix(text.find('=') + 1);
    std::size_t size = 0;
    if (const std::string_view value = after(spaces, text);
        value.starts_with('"') || value.starts_with('\'')) {
      const std::size_t closing = value.find(value.front(), 1);
      if (closing == std::string_view::npos)
        throw Error(ErrorCode::invalid_option,
                    "the value of " + quoted(key) + " lacks its closing quote");
      size = text.size() - value.size() + closing + 1;
    } else {
      size = value_size(key, text, known_keys);
    }
    entries.emplace_back(key, text.substr(0, size));
    text.remove_prefix(size);
  }
  return entries;
}

}  // namespace sluice::stream
