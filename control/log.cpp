#include "control/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <sluice/error.hpp>

namespace sluice::control {

// The logger stays out of spdlog's registry, which the application may be using.
Log::Log(const std::string& label)
    : logger_(std::make_shared<spdlog::logger>(printable(label),
                                               std::make_shared<spdlog::sinks::stderr_sink_mt>())) {
  logger_->set_pattern("[%T.%e] %n: %l: %v");
  logger_->set_level(spdlog::level::debug);
}

void Log::write(Level level, std::string_view text) const {
  static constexpr std::array levels{spdlog::level::warn, spdlog::level::info,
                                     spdlog::level::debug};
  logger_->log(levels.at(level), spdlog::string_view_t(printable(text)));
}

}  // namespace sluice::control
