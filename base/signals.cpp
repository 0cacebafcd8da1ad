// The calls on signal sets and masks fail only for a signal or a mode that does not exist.
#include "base/signals.hpp"

#include "base/system_error.hpp"

namespace sluice::inline base {
namespace {

sigset_t only_sigpipe() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  return signals;
}

bool sigpipe_is_pending() {
  sigset_t pending;
  return sigpending(&pending) == 0 && sigismember(&pending, SIGPIPE) == 1;
}

}  // namespace

BlockedSignals::BlockedSignals(std::initializer_list<int> spared) noexcept {
  sigset_t signals;
  sigfillset(&signals);
  for (const int fault : {SIGBUS, SIGFPE, SIGILL, SIGSEGV}) sigdelset(&signals, fault);
  for (const int signal : spared) sigdelset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, &outer_mask_);
}

BlockedSignals::~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &outer_mask_, nullptr); }

MutedSigpipe::MutedSigpipe() noexcept {
  const sigset_t sigpipe = only_sigpipe();
  sigset_t outer_mask;
  pthread_sigmask(SIG_BLOCK, &sigpipe, &outer_mask);
  was_blocked_ = sigismember(&outer_mask, SIGPIPE) == 1;
  discard_ = !(was_blocked_ && sigpipe_is_pending());
}

MutedSigpipe::~MutedSigpipe() {
  const sigset_t sigpipe = only_sigpipe();
  const timespec at_once{};
  if (discard_) uninterrupted([&] { return sigtimedwait(&sigpipe, nullptr, &at_once); });
  if (!was_blocked_) pthread_sigmask(SIG_UNBLOCK, &sigpipe, nullptr);
}

PreservedHandlers::PreservedHandlers() noexcept {
  for (Saved& saved : saved_) saved.valid = sigaction(saved.signal, nullptr, &saved.action) == 0;
}

// Setting an action that was just read for the same signal cannot fail.
PreservedHandlers::~PreservedHandlers() {
  for (const Saved& saved : saved_)
    if (saved.valid) sigaction(saved.signal, &saved.action, nullptr);
}

}  // namespace sluice::inline base
