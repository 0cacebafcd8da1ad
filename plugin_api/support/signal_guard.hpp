#pragma once

#include <array>
#include <csignal>

namespace sluice::plugin {

// Puts back the signal handlers that change during its life. Loading Debian's libfabric replaces
// six of them, which turns the application's crashes and SIGTERM into a plain exit status 1.
class SignalGuard {
 public:
  SignalGuard() noexcept {
    for (Saved& saved : saved_) saved.valid = sigaction(saved.signal, nullptr, &saved.action) == 0;
  }
  SignalGuard(const SignalGuard&) = delete;
  SignalGuard& operator=(const SignalGuard&) = delete;
  ~SignalGuard() {
    // Setting an action that was just read for the same signal cannot fail.
    for (const Saved& saved : saved_)
      if (saved.valid) sigaction(saved.signal, &saved.action, nullptr);
  }

 private:
  struct Saved {
    int signal;
    struct sigaction action {};
    bool valid = false;
  };
  std::array<Saved, 10> saved_{{{SIGHUP},
                                {SIGINT},
                                {SIGQUIT},
                                {SIGILL},
                                {SIGABRT},
                                {SIGBUS},
                                {SIGFPE},
                                {SIGSEGV},
                                {SIGPIPE},
                                {SIGTERM}}};
};

}  // namespace sluice::plugin
