// The calls on signal sets and masks fail only for a signal or a mode that does not exist.
#include "base/signals.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <string_view>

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

bool is_blocked(int signal) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return sigismember(&mask, signal) == 1;
}

std::size_t count_libraries() {
  std::size_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info*, std::size_t, void* sum) { return ++*static_cast<std::size_t*>(sum), 0; },
      &count);
  return count;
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

PreservedHandlers::PreservedHandlers() noexcept
    : is_in_background_(is_blocked(SIGTERM)), libraries_(count_libraries()) {
  for (Saved& saved : saved_) saved.valid = sigaction(saved.signal, nullptr, &saved.action) == 0;
}

// Setting an action that was just read for the same signal cannot fail.
PreservedHandlers::~PreservedHandlers() {
  for (const Saved& saved : saved_)
    if (struct sigaction now{}; saved.valid && sigaction(saved.signal, nullptr, &now) == 0 &&
                                now.sa_handler != saved.action.sa_handler && !is_the_programs(now))
      sigaction(saved.signal, &saved.action, nullptr);
}

// As against one of a library that has just been loaded, or of a plane or a provider.
bool PreservedHandlers::is_the_programs(const struct sigaction& action) const noexcept {
  if (!is_in_background_) return false;
  Dl_info symbol{};
  link_map* library = nullptr;
  if (dladdr1(reinterpret_cast<void*>(action.sa_handler), &symbol,
              reinterpret_cast<void**>(&library), RTLD_DL_LINKMAP) == 0)
    return true;  // SIG_IGN or SIG_DFL
  std::size_t position = 0;
  for (const link_map* earlier = library->l_prev; earlier != nullptr; earlier = earlier->l_prev)
    ++position;
  const std::string_view name = library->l_name;
  const auto is_in_name = [&](const char* part) {
    return name.find(part) != std::string_view::npos;
  };
  return position < libraries_ &&
         std::ranges::none_of(
             std::array{"libsluice_plane_", "libfabric", "libpsm", "libinfinipath", "-fi.so"},
             is_in_name);
}

}  // namespace sluice::inline base
