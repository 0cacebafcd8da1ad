// Keeps a library's work from disturbing the program's signals. Each guard lasts for its scope.
#pragma once

#include <array>
#include <csignal>
#include <initializer_list>

namespace sluice::inline base {

// This thread takes no asynchronous signal but the `spared`, nor do the threads that it starts.
class BlockedSignals {
 public:
  explicit BlockedSignals(std::initializer_list<int> spared = {}) noexcept;
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals();

 private:
  sigset_t outer_mask_{};
};

// A write of this thread's to a broken pipe or socket only fails, and its SIGPIPE is discarded. One
// that was pending before is the program's, and stays.
class MutedSigpipe {
 public:
  MutedSigpipe() noexcept;
  MutedSigpipe(const MutedSigpipe&) = delete;
  MutedSigpipe& operator=(const MutedSigpipe&) = delete;
  ~MutedSigpipe();

  // Saves a system call, when the writes are known to have raised none.
  void none_was_raised() noexcept { discard_ = false; }

 private:
  bool was_blocked_;
  bool discard_;
};

// Puts back the signal handlers that foreign code changes, and blocks signals meanwhile. Loading
// Debian's libfabric replaces six of them, which turns the program's crashes and SIGTERM into a
// plain exit status 1. Use one at a time: a guard that began inside another thread's would save,
// and so restore, the foreign handlers.
class PreservedHandlers {
 public:
  PreservedHandlers() noexcept;
  PreservedHandlers(const PreservedHandlers&) = delete;
  PreservedHandlers& operator=(const PreservedHandlers&) = delete;
  ~PreservedHandlers();

 private:
  struct Saved {
    int signal;
    struct sigaction action {};
    bool valid = false;
  };

  [[nodiscard]] bool is_the_programs(const struct sigaction& action) const noexcept;

  // On a thread that takes no signals, the program runs meanwhile, and may set handlers itself.
  bool is_in_background_;
  std::size_t libraries_;  // that were loaded before
  // It ends last, so that a signal that has waited meets the program's handler.
  BlockedSignals blocked_;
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

}  // namespace sluice::inline base
