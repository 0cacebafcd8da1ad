#include <fmt/core.h>

#include <array>
#include <clocale>
#include <cwchar>
#include <sluice/error.hpp>

namespace sluice {
namespace {

// Makes this thread decode UTF-8, whatever the program's locale is.
class Utf8Scope {
 public:
  Utf8Scope() : outer_(uselocale(utf8())) {}
  Utf8Scope(const Utf8Scope&) = delete;
  Utf8Scope& operator=(const Utf8Scope&) = delete;
  ~Utf8Scope() { uselocale(outer_); }

 private:
  static locale_t utf8() {
    static const locale_t locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return locale;
  }
  locale_t outer_;
};

bool is_plain_text(wchar_t c) {
  const bool control = c < 0x20 || (c >= 0x7f && c < 0xa0);
  const bool reorders_text = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
  return !control && !reorders_text && c <= 0x10ffff;
}

}  // namespace

Error::Error(ErrorCode code, const std::string& text, bool timed_out)
    : runtime_error(printable(text)),
      code_(code),
      timed_out_(timed_out || code == ErrorCode::timeout) {}

Error::~Error() = default;

std::string_view to_string(ErrorCode code) noexcept {
  static constexpr std::array names{"internal",
                                    "invalid_argument",
                                    "invalid_state",
                                    "not_found",
                                    "type_mismatch",
                                    "out_of_bounds",
                                    "not_covered",
                                    "size_mismatch",
                                    "limit_exceeded",
                                    "invalid_option",
                                    "contact_file",
                                    "name_in_use",
                                    "unreachable",
                                    "authentication",
                                    "incompatible",
                                    "no_route",
                                    "timeout",
                                    "peer_lost",
                                    "protocol",
                                    "resource_exhausted",
                                    "cohort",
                                    "interrupted",
                                    "gpu"};
  const auto index = static_cast<std::size_t>(code);
  return index < names.size() ? names[index] : "unknown";
}

std::string printable(std::string_view text) {
  const Utf8Scope utf8;
  std::string result;
  while (!text.empty()) {
    wchar_t character = 0;
    std::mbstate_t state{};
    // NOLINTNEXTLINE(concurrency-mt-unsafe): it is safe with a state of its own.
    std::size_t length = std::mbrtowc(&character, text.data(), text.size(), &state);
    if (length <= text.size() && is_plain_text(character)) {
      result += text.substr(0, length);
    } else {
      length = 1;
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    }
    text.remove_prefix(length);
  }
  return result;
}

}  // namespace sluice
