#include "runtime/log.hpp"

#include <fcntl.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <array>
#include <sluice/error.hpp>
#include <sluice/log.hpp>

#include "base/signals.hpp"
#include "runtime/failure.hpp"

namespace sluice::inline runtime {
namespace {

// Once the program has closed stderr, its number may go to a socket of Sluice's. Those close on
// exec, which a real stderr does not.
bool has_stderr() { return fcntl(STDERR_FILENO, F_GETFD) == 0; }

}  // namespace

// The logger stays out of spdlog's registry, which the application may be using.
Log::Log(const std::string& label)
    : logger_(std::make_shared<spdlog::logger>(printable(label),
                                               std::make_shared<spdlog::sinks::stderr_sink_mt>())) {
  logger_->set_pattern("[%T.%e] %n: %l: %v");
  logger_->set_level(spdlog::level::debug);
}

void Log::write(Level level, std::string_view text) const {
  static constexpr std::array levels{spdlog::level::err, spdlog::level::warn, spdlog::level::info,
                                     spdlog::level::debug};
  if (!has_stderr()) return;
  const MutedSigpipe muted;
  logger_->log(levels.at(level - error), spdlog::string_view_t(printable(text)));
}

void Log::say(Level level, std::string_view text) const {
  if (level != warning || shows(info) || !relay_ || !relay_(text)) write(level, text);
}

void reserve_standard_descriptors() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd)
    if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) < 0)
      fail_system("fill the place of a closed standard stream", errno);
}

}  // namespace sluice::inline runtime

void sluice::log_warning(std::string_view label, std::string_view text) {
  Log(std::string(label)).write(Log::warning, text);
}

void sluice::log_error(std::string_view label, std::string_view text) {
  Log(std::string(label)).write(Log::error, text);
}
