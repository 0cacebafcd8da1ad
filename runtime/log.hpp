#pragma once

#include <fmt/core.h>

#include <functional>
#include <memory>
#include <string>

namespace spdlog {
class logger;
}

namespace sluice::inline runtime {

// One stream's lines on stderr. Any thread may use it.
class Log {
 public:
  // The option Verbose is the highest level that shows.
  enum Level { error = -1, warning = 0, info = 1, debug = 2 };

  explicit Log(const std::string& label);

  // Only before other threads use the log.
  void set_verbosity(int verbosity) { verbosity_ = verbosity; }
  // Likewise. At verbosity 0, a warning is offered to `relay`, which gives true if it takes it.
  void relay_warnings(std::function<bool(std::string_view)> relay) { relay_ = std::move(relay); }
  [[nodiscard]] bool shows(Level level) const { return level <= verbosity_; }

  template <class... Arguments>
  void operator()(Level level, fmt::format_string<Arguments...> format,
                  Arguments&&... arguments) const {
    if (shows(level)) say(level, fmt::format(format, std::forward<Arguments>(arguments)...));
  }

  // Shows at any verbosity.
  void write(Level level, std::string_view text) const;

 private:
  void say(Level level, std::string_view text) const;

  std::shared_ptr<spdlog::logger> logger_;
  int verbosity_ = warning;
  std::function<bool(std::string_view)> relay_;
};

// If the program has closed stdin, stdout or stderr, the next descriptor would get that number, and
// whatever is printed would land in it. This takes the number with one that refuses all use.
void reserve_standard_descriptors();

}  // namespace sluice::inline runtime
