#include "control/collective/warning_relay.hpp"

namespace sluice::control {
namespace {

constexpr std::size_t most_waiting = 15;
constexpr std::size_t longest_warning = 4 * KiB;
// After this, the same words are likely to tell of a new fault.
constexpr std::chrono::minutes time_to_forget{10};

std::string kind_of(std::string_view warning) {
  std::string kind(warning);
  std::erase_if(kind, [](char letter) { return letter >= '0' && letter <= '9'; });
  return kind;
}

}  // namespace

bool WarningRelay::take(std::string_view warning) {
  const std::string kind = kind_of(warning);
  if (rank_ == 0) return is_news(kind), false;
  const std::scoped_lock lock(mutex_);
  if (stopped_ || waiting_.size() == most_waiting || warning.size() > longest_warning) return false;
  if (std::ranges::count(waiting_, kind, kind_of) == 0) waiting_.emplace_back(warning);
  return true;
}

void WarningRelay::stop() noexcept try {
  const std::scoped_lock lock(mutex_);
  stopped_ = true;
  for (const std::string& warning : std::exchange(waiting_, {})) log_.write(Log::warning, warning);
} catch (const std::exception&) {
  // There is no memory even for the log.
}

std::size_t WarningRelay::append_to(Bytes& report) {
  const std::size_t before = report.size();
  const std::scoped_lock lock(mutex_);
  for (const std::string& warning : waiting_) {
    append_value(report, static_cast<std::uint16_t>(warning.size()));
    append(report, std::as_bytes(std::span(warning)));
  }
  appended_ = waiting_.size();
  return report.size() - before;
}

void WarningRelay::delivered() {
  if (appended_ == 0) return;
  const std::scoped_lock lock(mutex_);
  waiting_.erase(waiting_.begin(), waiting_.begin() + std::ptrdiff_t(std::exchange(appended_, 0)));
}

void WarningRelay::receive(ByteView warnings, std::size_t first, std::size_t ranks) {
  while (!warnings.empty()) {
    const auto size = load<std::uint16_t>(warnings);
    const std::string text(reinterpret_cast<const char*>(warnings.data()) + sizeof size, size);
    received_.try_emplace(kind_of(text), Chorus{text, first}).first->second.ranks += ranks;
    warnings = warnings.subspan(sizeof size + size);
  }
}

void WarningRelay::say_received() {
  for (const auto& [kind, chorus] : received_)
    if (is_news(kind))
      log_.write(Log::warning,
                 fmt::format("on rank {}{}: {}", chorus.first_rank,
                             chorus.ranks > 1 ? fmt::format(" and {} more", chorus.ranks - 1) : "",
                             chorus.text));
  received_.clear();
}

bool WarningRelay::is_news(const std::string& kind) {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  std::erase_if(said_, [&](const auto& said) { return now - said.second > time_to_forget; });
  return said_.try_emplace(kind, now).second;
}

}  // namespace sluice::control
