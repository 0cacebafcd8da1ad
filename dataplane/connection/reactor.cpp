#include "dataplane/connection/reactor.hpp"

#include <sys/timerfd.h>

#include "dataplane/common/failure.hpp"

namespace sluice::dataplane {
namespace {

// The host holds its lock on the context during a poll.
constexpr std::chrono::microseconds poll_budget{250};

// The copy survives the callback's owner. Callbacks are too small for it to allocate.
void call_copy_of(const Callback& callback) { Callback{callback}(); }

}  // namespace

Reactor::Reactor()
    : epoll_(checked(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")),
      timerfd_(checked(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "timerfd_create")) {
  watch(EPOLL_CTL_ADD, timerfd_.get(), EPOLLIN, this);
}

void Reactor::poll() {
  const Clock::time_point deadline = Clock::now() + poll_budget;
  do {
    drained_ = !handle_next_event();
  } while (!drained_ && Clock::now() < deadline);
}

std::optional<sluice_wait> Reactor::prepare_wait() const {
  if (!drained_) return std::nullopt;
  return sluice_wait{epoll_.get(), -1};
}

void Reactor::watch(int operation, int fd, std::uint32_t events, void* tag) {
  epoll_event event{events, {.ptr = tag}};
  if (epoll_ctl(epoll_.get(), operation, fd, &event) == 0) return;
  if (errno != ENOSPC) throw system_failure("epoll_ctl");
  throw Failure(SLUICE_EXHAUSTED,
                "epoll_ctl: out of epoll watches (see fs.epoll.max_user_watches)");
}

void Reactor::unwatch(int fd, const void* tag) noexcept {
  epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, fd,
            nullptr);  // It fails only for one that is not watched.
  for (epoll_event& event : unhandled_)
    if (event.data.ptr == tag) event.data.ptr = nullptr;
}

// False if there is none.
bool Reactor::handle_next_event() {
  if (unhandled_.empty()) {
    const auto look = [&] { return epoll_wait(epoll_.get(), events_.data(), events_.size(), 0); };
    unhandled_ = std::span(events_).first(checked(base::uninterrupted(look), "epoll_wait"));
    if (unhandled_.empty()) return false;
  }
  const epoll_event event = unhandled_.front();
  unhandled_ = unhandled_.subspan(1);
  if (event.data.ptr == this)
    expire_first_timer();
  else if (event.data.ptr != nullptr)
    static_cast<WatchedSocket*>(event.data.ptr)->handle(event.events);
  return true;
}

// The timerfd may have been set for a timer that is gone.
void Reactor::expire_first_timer() {
  if (schedule_.empty() || schedule_.begin()->first > Clock::now()) return set_timerfd();
  Timer& timer = *schedule_.begin()->second;
  schedule_.erase(schedule_.begin());
  timer.entry_.reset();
  set_timerfd();
  call_copy_of(timer.on_expiry_);
}

// Setting it also clears its past expiries. Clock is CLOCK_MONOTONIC.
void Reactor::set_timerfd() {
  itimerspec setting{};
  if (!schedule_.empty()) {
    const std::int64_t due =
        std::chrono::nanoseconds(schedule_.begin()->first.time_since_epoch()).count();
    setting.it_value = {due / std::nano::den, due % std::nano::den};
  }
  checked(timerfd_settime(timerfd_.get(), TFD_TIMER_ABSTIME, &setting, nullptr), "timerfd_settime");
}

WatchedSocket::WatchedSocket(Reactor& reactor, base::Descriptor socket, Callback on_ready)
    : reactor_(reactor), socket_(std::move(socket)), on_ready_(std::move(on_ready)) {
  reactor_.watch(EPOLL_CTL_ADD, fd(), subscribed_, this);
}

base::Descriptor WatchedSocket::release() noexcept {
  if (socket_) reactor_.unwatch(fd(), this);
  return std::move(socket_);
}

void WatchedSocket::await(std::uint32_t event) {
  if ((subscribed_ & event) == 0) subscribe(subscribed_ | event);
  awaited_ |= event;
}

void WatchedSocket::handle(std::uint32_t events) {
  const bool has_ended = (events & (EPOLLERR | EPOLLHUP)) != 0;
  const std::uint32_t answered = has_ended ? awaited_ : awaited_ & events;
  if (answered == 0) return subscribe(awaited_);
  awaited_ &= ~answered;
  call_copy_of(on_ready_);
}

// epoll reports the end of a connection unasked, and would go on doing so but for EPOLLONESHOT.
void WatchedSocket::subscribe(std::uint32_t events) {
  if (events == subscribed_) return;
  reactor_.watch(EPOLL_CTL_MOD, fd(), events != 0 ? events : EPOLLONESHOT, this);
  subscribed_ = events;
}

Timer::~Timer() {
  if (entry_) reactor_.schedule_.erase(*entry_);
}

void Timer::start(Clock::duration delay) {
  if (entry_) return;
  entry_ = reactor_.schedule_.emplace(Clock::now() + delay, this);
  if (*entry_ == reactor_.schedule_.begin()) reactor_.set_timerfd();
}

}  // namespace sluice::dataplane
