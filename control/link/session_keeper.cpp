#include "control/link/session_keeper.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>
#include <atomic>

#include "base/system_error.hpp"

namespace sluice::control {

using namespace std::chrono_literals;

namespace {

// ZeroMQ starts its threads with the first socket, so that comes before anything takes their room.
zmq::context_t started_context() {
  constexpr int most_sockets = 16384;  // A session takes three, and the default is 1023.
  zmq::context_t context = open_context();
  zmq_call("start ZeroMQ", [&] {
    context.set(zmq::ctxopt::max_sockets, most_sockets);
    const zmq::socket_t first(context, zmq::socket_type::pair);
  });
  return context;
}

}  // namespace

std::shared_ptr<SessionKeeper> SessionKeeper::shared() {
  // A forked child has neither the threads of its parent's keeper, nor a lock that it can trust.
  struct Home {
    const Home* parents;  // so that leak checkers know of it
    ForkDetector fork{};
    std::mutex mutex{};
    std::weak_ptr<SessionKeeper> keeper{};
  };
  static std::atomic<Home*> current = nullptr;
  Home* home = current;
  if (home == nullptr || home->fork.has_forked()) {
    std::unique_ptr<Home> fresh(new Home{home});
    if (current.compare_exchange_strong(home, fresh.get())) home = fresh.release();
  }
  const std::lock_guard lock(home->mutex);
  std::shared_ptr<SessionKeeper> keeper = home->keeper.lock();
  if (!keeper) home->keeper = keeper = std::make_shared<SessionKeeper>();
  require_headroom(descriptors_for_a_link, /*threads=*/0);
  return keeper;
}

SessionKeeper::SessionKeeper()
    : context_(started_context()),
      events_(checked(epoll_create1(EPOLL_CLOEXEC), "cannot open the control link")),
      bell_(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot open the control link")),
      thread_([this](const std::stop_token& stop, int stop_fd) { run(stop, stop_fd); }) {}

SessionKeeper::Ticket SessionKeeper::add(Duty duty) {
  const std::lock_guard lock(mutex_);
  const Deadline due = Clock::now() + 5ms;
  agenda_.emplace(due, ++last_ticket_);
  entries_.emplace(last_ticket_, Entry{std::move(duty), due});
  eventfd_write(bell_.get(), 1);  // Fails only when the counter overflows.
  return last_ticket_;
}

void SessionKeeper::remove(Ticket ticket) noexcept {
  const std::lock_guard lock(mutex_);
  if (const auto entry = entries_.extract(ticket)) agenda_.erase({entry.mapped().due, ticket});
}

// If this fails, the duty still runs by the clock.
void SessionKeeper::watch(Ticket ticket, int descriptor) {
  epoll_event input{.events = EPOLLIN | EPOLLET, .data = {.u64 = ticket}};
  epoll_ctl(events_.get(), EPOLL_CTL_ADD, descriptor, &input);
}

void SessionKeeper::run(const std::stop_token& stop, int stop_fd) noexcept {
  std::array<epoll_event, 64> events{};
  while (!stop.stop_requested()) {
    std::array descriptors{pollfd{stop_fd, POLLIN, 0}, pollfd{bell_.get(), POLLIN, 0},
                           pollfd{events_.get(), POLLIN, 0}};
    const auto pause = std::chrono::ceil<std::chrono::milliseconds>(do_what_is_due());
    if (poll(descriptors.data(), descriptors.size(), static_cast<int>(pause / 1ms)) <= 0) continue;
    eventfd_t rings = 0;
    eventfd_read(bell_.get(), &rings);  // Fails only when nobody has rung.
    const int count = epoll_wait(events_.get(), events.data(), events.size(), 0);
    for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
      const std::lock_guard lock(mutex_);
      attend(event.data.u64);
    }
  }
}

// Returns how long it may sleep.
Clock::duration SessionKeeper::do_what_is_due() {
  for (const Clock::time_point start = Clock::now();;) {
    const std::lock_guard lock(mutex_);
    if (agenda_.empty()) return 1h;
    const auto [due, ticket] = *agenda_.begin();
    if (due > start) return std::max<Clock::duration>(due - Clock::now(), 0s);
    if (!entries_.contains(ticket)) agenda_.erase(agenda_.begin());  // Its add has failed.
    attend(ticket);
  }
}

void SessionKeeper::attend(Ticket ticket) {
  const auto found = entries_.find(ticket);
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  auto appointment = agenda_.extract({entry.due, ticket});
  const Clock::duration pause = std::max<Clock::duration>(entry.duty(ticket), 1ms);
  appointment.value().first = entry.due = Clock::now() + pause;
  agenda_.insert(std::move(appointment));
}

}  // namespace sluice::control
