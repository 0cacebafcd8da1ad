#include "tools/common/child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <optional>
#include <sluice/error.hpp>

#include "base/descriptor.hpp"
#include "base/mapping.hpp"
#include "base/system_error.hpp"
#include "tools/common/interruption.hpp"

namespace sluice::tools {
namespace {

using Work = std::function<std::string(const Announce&)>;

template <std::size_t Capacity>
class FixedText {
 public:
  void set(std::string_view text) {
    characters_.at(text.copy(characters_.data(), Capacity)) = '\0';
  }
  // Bounded, since a faulty plugin may have written anywhere.
  [[nodiscard]] std::string get() const {
    return {characters_.data(), strnlen(characters_.data(), Capacity)};
  }

 private:
  std::array<char, Capacity + 1> characters_;
};

// In zeroed shared memory, which outlives a crash and needs no descriptor that a plugin could
// close.
struct Mailbox {
  enum State { working = 0, returned, threw } state;
  ChildFailure::Cause cause;
  FixedText<256> call;
  FixedText<4 << 20> text;
};

[[noreturn]] void be_the_child(const Work& work, Mailbox& mailbox, int output) noexcept {
  try {
    stop_catching_interruptions();
    base::checked(setpgid(0, 0), "setpgid");
    base::checked(prctl(PR_SET_PDEATHSIG, SIGKILL), "prctl");
    const rlimit no_core{0, 0};
    base::checked(setrlimit(RLIMIT_CORE, &no_core), "setrlimit");
    for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) base::checked(dup2(output, fd), "dup2");
    mailbox.text.set(work([&](std::string_view call) { mailbox.call.set(call); }));
    mailbox.state = Mailbox::returned;
  } catch (const std::exception& error) {
    const auto* known = dynamic_cast<const Error*>(&error);
    if (known != nullptr && known->code() == ErrorCode::invalid_option)
      mailbox.cause = ChildFailure::Cause::threw_invalid_option;
    mailbox.text.set(error.what());
    mailbox.state = Mailbox::threw;
  }
  _exit(0);
}

// A running child, and the end of what it has printed.
class Child {
 public:
  using Clock = std::chrono::steady_clock;

  Child(const Work& work, Mailbox& mailbox) : Child(work, mailbox, open_pipe()) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    // The group has whatever the plugin started. Either call may find nobody left.
    kill(-pid_, SIGKILL);
    kill(pid_, SIGKILL);
    // One that is stuck in a driver cannot die, and is left behind.
    const Clock::time_point deadline = Clock::now() + std::chrono::seconds(2);
    while (waitpid(pid_, nullptr, WNOHANG) == 0 && Clock::now() < deadline) poll(nullptr, 0, 1);
  }

  // Empty if it still runs. It is not reaped, so that its id stays ours until the destructor.
  std::optional<siginfo_t> wait_until(Clock::time_point deadline) {
    for (;;) {
      siginfo_t end{};
      base::checked(waitid(P_PID, pid_, &end, WEXITED | WNOHANG | WNOWAIT), "waitid");
      collect_output(end.si_pid == 0 ? 2 : 0);
      if (end.si_pid != 0) return end;
      throw_if_interrupted();
      if (Clock::now() > deadline) return std::nullopt;
    }
  }

  [[nodiscard]] std::string last_line() const {
    const std::string text = tail_.substr(0, tail_.find_last_not_of(" \n") + 1);
    return text.substr(text.rfind('\n') + 1);
  }

 private:
  static constexpr std::size_t tail_size = 300;

  static std::array<int, 2> open_pipe() {
    std::array<int, 2> ends{};
    base::checked(pipe2(ends.data(), O_CLOEXEC), "pipe2");
    return ends;
  }

  Child(const Work& work, Mailbox& mailbox, std::array<int, 2> pipe)
      : output_(pipe[0]), childs_end_(pipe[1]) {
    base::set_close_on_fork(childs_end_.get(), false);
    pid_ = base::checked(fork(), "fork");
    if (pid_ == 0) be_the_child(work, mailbox, childs_end_.get());
  }

  void collect_output(int patience_ms) {
    pollfd ready{output_.get(), POLLIN, 0};
    if (poll(&ready, 1, patience_ms) <= 0) return;
    std::array<char, 65536> buffer;
    tail_.append(buffer.data(),
                 base::checked(read(ready.fd, buffer.data(), buffer.size()), "read"));
    tail_.erase(0, tail_.size() - std::min(tail_.size(), tail_size));
  }

  base::Descriptor output_;
  base::Descriptor childs_end_;  // Kept open, or polling would spin once the child closed it.
  pid_t pid_ = 0;
  std::string tail_;
};

std::string describe_end(const std::optional<siginfo_t>& end, double time_limit) {
  if (!end) return fmt::format("hung, and was stopped after {:g} s", time_limit);
  if (end->si_code == CLD_EXITED)
    return fmt::format("ended the process with status {}", end->si_status);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread.
  return fmt::format("crashed with signal {} ({})", end->si_status, strsignal(end->si_status));
}

}  // namespace

std::string run_in_child(std::chrono::duration<double> time_limit, const Work& work) {
  const base::Mapping memory = base::Mapping::anonymous(sizeof(Mailbox), MAP_SHARED);
  auto& mailbox = *reinterpret_cast<Mailbox*>(memory.bytes().data());
  Child child(work, mailbox);
  const std::optional<siginfo_t> end = child.wait_until(
      Child::Clock::now() + std::chrono::duration_cast<Child::Clock::duration>(time_limit));
  if (end && mailbox.state == Mailbox::returned) return mailbox.text.get();

  using enum ChildFailure::Cause;
  std::string text = mailbox.call.get();
  if (!text.empty()) text += ": ";
  if (end && mailbox.state == Mailbox::threw)
    throw ChildFailure(mailbox.cause, text + mailbox.text.get());
  text += describe_end(end, time_limit.count());
  if (const std::string said = child.last_line(); !said.empty())
    text += "; it last printed: " + said;
  throw ChildFailure(end ? died : hung, text);
}

}  // namespace sluice::tools
