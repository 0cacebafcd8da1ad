#include "runtime/wait.hpp"

#include <sched.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <sluice/interrupt.hpp>
#include <utility>

#include "runtime/failure.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

// Longer than a peer on the same host takes to answer, and than waking from a sleep takes.
constexpr Clock::duration spin_time = 200us;
constexpr Clock::duration attention_interval = 100ms;
constexpr Clock::duration longest_polling_interval = 5ms;

thread_local const std::function<bool()>* interruption = nullptr;
thread_local const FunctionRef<void()>* wait_check = nullptr;

Clock::duration thread_time() {
  timespec time{};
  if (clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time) != 0) fail_system("read the clock", errno);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

InterruptScope::InterruptScope(std::function<bool()> interrupted)
    : interrupted_(std::move(interrupted)), outer_(std::exchange(interruption, &interrupted_)) {}

InterruptScope::~InterruptScope() { interruption = outer_; }

inline namespace runtime {

Deadline deadline_after(Seconds timeout, Clock::time_point start) {
  constexpr Seconds century = std::chrono::years(100);
  if (!(timeout >= 0s && timeout < century)) return never;
  return start + std::chrono::duration_cast<Clock::duration>(timeout);
}

void sleep_on(std::span<pollfd> descriptors, Clock::duration longest) {
  longest = std::max(longest, Clock::duration::zero());
  const timespec timeout{longest / 1s, (longest % 1s) / 1ns};
  if (ppoll(descriptors.data(), descriptors.size(), &timeout, nullptr) < 0 && errno != EINTR)
    fail_system("wait for events", errno);
}

Deadline Suspensions::postpone(Deadline deadline) {
  if (deadline == never) return never;
  clock_.tick(Clock::now());
  const auto ran = std::chrono::duration_cast<Clock::duration>(clock_.elapsed());
  if (start_ == Clock::time_point()) start_ = clock_.last_tick() - ran;
  return deadline + (clock_.last_tick() - start_ - ran);
}

WaitCheck::WaitCheck(FunctionRef<void()> check)
    : check_(check), outer_(std::exchange(wait_check, &check_)) {}

WaitCheck::~WaitCheck() { wait_check = outer_; }

Wait::Wait(const Log& log, Subject what, Deadline deadline)
    : log_(log), what_(what), deadline_(deadline) {}

bool Wait::spin() {
  now_ = Clock::now();
  if (now_ - last_attended_ >= attention_interval) attend();
  if (now_ - last_event_ >= spin_time) return false;
  // With more ranks than cores, the peer that we wait for may need this one.
  sched_yield();
  return true;
}

Clock::duration Wait::longest_sleep() const {
  return std::min(deadline_, last_attended_ + attention_interval) - now_;
}

Clock::duration Wait::polling_interval() const {
  return std::min({(now_ - last_event_) / 16, longest_polling_interval, longest_sleep()});
}

void Wait::poll_until(FunctionRef<bool()> done, std::size_t looks) {
  while (spin())
    if (done()) return;
  for (;;) {
    const Clock::duration before = thread_time();
    for (std::size_t look = 0; look < looks; ++look) {
      if (done()) return;
      spin();
    }
    for (const Deadline next = now_ + pause_after(thread_time() - before); now_ < next; spin())
      sleep_on({}, std::min(next - now_, longest_sleep()));
  }
}

// Where looking is dear, a long wait looks less often, and so keeps to 4% of a core.
Clock::duration Wait::pause_after(Clock::duration work) const {
  return std::max(polling_interval(), std::min(24 * work, (now_ - last_event_) / 8));
}

void Wait::attend() {
  last_attended_ = now_;
  if (interruption != nullptr && *interruption && (*interruption)())
    fail(ErrorCode::interrupted, "interrupted while waiting for {}", what_());
  if (wait_check != nullptr) (*wait_check)();
  if (now_ - start_ < report_after_) return;
  log_(level_, "waiting for {} ({} s so far)", what_(), (now_ - start_) / 1s);
  report_after_ = 3 * (now_ - start_);
}

}  // namespace runtime
}  // namespace sluice
