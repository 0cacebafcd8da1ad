#include "tools/common/interruption.hpp"

#include <atomic>
#include <csignal>
#include <sluice/error.hpp>
#include <thread>

#include "base/system_error.hpp"

namespace sluice::tools {
namespace {

std::atomic<int> caught_signal = 0;

void handle_interruptions(void (*handler)(int)) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    base::checked(sigaction(signal, nullptr, &action), "sigaction");
    if (action.sa_handler == SIG_IGN) continue;  // as under nohup
    action.sa_handler = handler;
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    base::checked(sigaction(signal, &action, nullptr), "sigaction");
  }
}

}  // namespace

void catch_interruptions() {
  handle_interruptions([](int signal) { caught_signal = signal; });
}

void stop_catching_interruptions() { handle_interruptions(SIG_DFL); }

bool interrupted() { return caught_signal != 0; }

void throw_if_interrupted() {
  if (interrupted()) throw Error(ErrorCode::interrupted, "interrupted");
}

void die_if_interrupted() {
  if (interrupted()) base::checked(std::raise(caught_signal), "raise");
}

bool sleep_until(std::chrono::steady_clock::time_point deadline) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds nap{50};
  while (!interrupted() && Clock::now() < deadline)
    std::this_thread::sleep_until(std::min(deadline, Clock::now() + nap));
  return !interrupted();
}

}  // namespace sluice::tools
