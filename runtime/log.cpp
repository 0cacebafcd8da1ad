#include "runtime/log.hpp"

#include <fcntl.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <sluice/error.hpp>
#include <sluice/log.hpp>

namespace sluice::control {
namespace {

// Once the program has closed stderr, its number may go to a socket of Sluice's. Those close on
// exec, which a real stderr does not.
bool has_stderr() { return fcntl(STDERR_FILENO, F_GETFD) == 0; }

// Keeps a write to a pipe that nobody reads from killing the program. These calls cannot fail.
class MutedSigpipe {
 public:
  MutedSigpipe() {
    sigemptyset(&only_);
    sigaddset(&only_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &only_, &outer_);
    sigpending(&programs_own_);
  }
  MutedSigpipe(const MutedSigpipe&) = delete;
  MutedSigpipe& operator=(const MutedSigpipe&) = delete;
  ~MutedSigpipe() {
    const timespec at_once{};
    if (sigismember(&programs_own_, SIGPIPE) == 0) sigtimedwait(&only_, nullptr, &at_once);
    pthread_sigmask(SIG_SETMASK, &outer_, nullptr);
  }

 private:
  sigset_t only_{};
  sigset_t outer_{};
  sigset_t programs_own_{};
};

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

}  // namespace sluice::control

void sluice::log_warning(std::string_view label, std::string_view text) {
  control::Log(std::string(label)).write(control::Log::warning, text);
}

void sluice::log_error(std::string_view label, std::string_view text) {
  control::Log(std::string(label)).write(control::Log::error, text);
}
