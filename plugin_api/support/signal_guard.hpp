#pragma once

#include <array>
#include <csignal>

namespace sluice::plugin {

// Puts back the signal handlers that change during its life. Loading Debian's libfabric replaces
// six of them, which turns the application's crashes and SIGTERM into a plain exit status 1.
// Meanwhile this thread takes no asynchronous signal, nor do the threads that it starts.
class SignalGuard {
 public:
  SignalGuard() noexcept {
    for (Saved& saved : saved_) saved.valid = sigaction(saved.signal, nullptr, &saved.action) == 0;
    // These calls fail only for a signal or a mode that does not exist.
    sigset_t asynchronous;
    sigfillset(&asynchronous);
    for (const int fault : {SIGBUS, SIGFPE, SIGILL, SIGSEGV}) sigdelset(&asynchronous, fault);
    pthread_sigmask(SIG_BLOCK, &asynchronous, &mask_);
  }
  SignalGuard(const SignalGuard&) = delete;
  SignalGuard& operator=(const SignalGuard&) = delete;
  ~SignalGuard() {
    // Setting an action that was just read for the same signal cannot fail.
    for (const Saved& saved : saved_)
      if (saved.valid) sigaction(saved.signal, &saved.action, nullptr);
    // Last, so that a signal that has waited meets the application's handler.
    pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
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
  sigset_t mask_{};
};

}  // namespace sluice::plugin
