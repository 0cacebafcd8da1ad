#include "dataplane/connection/reactor.hpp"

#include <asio/detail/epoll_reactor.hpp>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/posix/basic_stream_descriptor.hpp>
#include <asio/steady_timer.hpp>

namespace sluice::dataplane {

// The host sleeps on one descriptor. Asio's epoll set is just that, timers included, but has no
// accessor. An explicit instantiation may name a private member, and stops compiling should Asio
// ever rename it.
using AsioEpoll = asio::detail::epoll_reactor;
int descriptor_of(const AsioEpoll& epoll);
template <int AsioEpoll::*member>
struct EpollAccess {
  friend int descriptor_of(const AsioEpoll& epoll) { return epoll.*member; }
};
template struct EpollAccess<&AsioEpoll::epoll_fd_>;

namespace {

using Executor = asio::io_context::executor_type;

// The host holds its lock on the context during a poll.
constexpr std::chrono::microseconds poll_budget{250};

}  // namespace

struct Reactor::Loop {
  Loop() { epoll.init_task(); }

  asio::io_context io{ASIO_CONCURRENCY_HINT_UNSAFE};  // The host serializes all calls.
  asio::executor_work_guard<Executor> never_out_of_work{io.get_executor()};
  AsioEpoll& epoll = asio::use_service<AsioEpoll>(io);
  bool drained = true;
};

Reactor::Reactor() try : loop_(std::make_unique<Loop>()) {
  // Asio does without a timerfd if it gets none, and its timers would then wake nobody. That it
  // did get one shows in there being a descriptor to spare.
  const Descriptor spare(checked(fcntl(descriptor_of(loop_->epoll), F_DUPFD_CLOEXEC, 0), "epoll"));
} catch (const std::system_error& error) {
  throw system_failure("epoll", error.code().value());
}

Reactor::~Reactor() = default;

void Reactor::poll() {
  const Clock::time_point deadline = Clock::now() + poll_budget;
  do {
    loop_->drained = loop_->io.poll_one() == 0;
  } while (!loop_->drained && Clock::now() < deadline);
}

std::optional<sluice_wait> Reactor::prepare_wait() const {
  if (!loop_->drained) return std::nullopt;
  return sluice_wait{descriptor_of(loop_->epoll), -1};
}

struct WatchedSocket::State : std::enable_shared_from_this<State> {
  using Watched = asio::posix::basic_stream_descriptor<Executor>;

  State(asio::io_context& io, Callback callback) : watched(io), on_ready(std::move(callback)) {}

  void await(Watched::wait_type event, bool& waiting) {
    if (waiting) return;
    watched.async_wait(event, [self = shared_from_this(), &waiting](const std::error_code&) {
      waiting = false;
      if (self->watched.is_open()) self->on_ready();
    });
    waiting = true;
  }

  Watched watched;
  Callback on_ready;
  bool awaits_reading = false;
  bool awaits_writing = false;
};

WatchedSocket::WatchedSocket(Reactor& reactor, Descriptor socket, Callback on_ready)
    : socket_(std::move(socket)),
      state_(std::make_shared<State>(reactor.loop_->io, std::move(on_ready))) {
  std::error_code error;
  state_->watched.assign(socket_.get(), error);
  if (error) throw system_failure("epoll_ctl", error.value());
}

WatchedSocket::~WatchedSocket() { release(); }

void WatchedSocket::await_readable() {
  state_->await(State::Watched::wait_read, state_->awaits_reading);
}

void WatchedSocket::await_writable() {
  state_->await(State::Watched::wait_write, state_->awaits_writing);
}

Descriptor WatchedSocket::release() {
  state_->watched.release();
  return std::move(socket_);
}

struct Timer::State {
  State(asio::io_context& io, Callback callback)
      : timer(std::in_place, io), on_expiry(std::move(callback)) {}

  std::optional<asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor>> timer;
  Callback on_expiry;
  bool running = false;
};

Timer::Timer(Reactor& reactor, Callback on_expiry)
    : state_(std::make_shared<State>(reactor.loop_->io, std::move(on_expiry))) {}

Timer::~Timer() { state_->timer.reset(); }

void Timer::start(Clock::duration delay) {
  if (state_->running) return;
  state_->timer->expires_after(delay);
  state_->timer->async_wait([state = state_](const std::error_code&) {
    state->running = false;
    if (state->timer) state->on_expiry();
  });
  state_->running = true;
}

}  // namespace sluice::dataplane
