#include "base/signals.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

namespace sluice::inline base {
namespace {

bool is_blocked(int signal) {
  sigset_t mask;
  return pthread_sigmask(SIG_BLOCK, nullptr, &mask) == 0 && sigismember(&mask, signal) == 1;
}

bool is_pending(int signal) {
  sigset_t pending;
  return sigpending(&pending) == 0 && sigismember(&pending, signal) == 1;
}

void write_to_a_broken_pipe() {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  close(ends[0]);
  EXPECT_EQ(write(ends[1], "x", 1), -1);
  close(ends[1]);
}

TEST(Signals, FaultsAndSparedOnesAreNeverBlocked) {
  {
    const BlockedSignals blocked({SIGUSR1});
    EXPECT_TRUE(is_blocked(SIGTERM));
    EXPECT_FALSE(is_blocked(SIGSEGV) || is_blocked(SIGUSR1));
  }
  EXPECT_FALSE(is_blocked(SIGTERM));
}

TEST(Signals, AHandlerThatTheProgramSetsWhileAPlaneOpensInTheBackgroundStays) {
  constexpr sighandler_t checkpoint = [](int) {};
  {
    const BlockedSignals as_on_a_background_thread;
    const PreservedHandlers preserved;
    ASSERT_NE(std::signal(SIGTERM, checkpoint), SIG_ERR);
  }
  EXPECT_EQ(std::signal(SIGTERM, SIG_DFL), checkpoint);
}

TEST(Signals, AMutedSigpipeLeavesNoTrace) {
  {
    const MutedSigpipe muted;
    write_to_a_broken_pipe();
  }
  EXPECT_FALSE(is_blocked(SIGPIPE) || is_pending(SIGPIPE));
}

TEST(Signals, TheProgramsOwnSigpipeStaysPending) {
  const MutedSigpipe cleans_up;
  write_to_a_broken_pipe();
  {
    const MutedSigpipe muted;
    write_to_a_broken_pipe();
  }
  EXPECT_TRUE(is_blocked(SIGPIPE) && is_pending(SIGPIPE));
}

}  // namespace
}  // namespace sluice::inline base
