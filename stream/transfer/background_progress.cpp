#include "stream/transfer/background_progress.hpp"

#include <sys/eventfd.h>

#include "base/system_error.hpp"

namespace sluice::stream {

using namespace std::chrono_literals;

BackgroundProgress::Turn::Turn(BackgroundProgress& owner) : owner_(owner) {
  ++owner_.turns_;
  owner_.mutex_.lock();
}

BackgroundProgress::Turn::~Turn() {
  if (!owner_.engine_.is_idle() && std::exchange(owner_.is_parked_, false))
    eventfd_write(owner_.bell_.get(), 1);  // Fails only when the counter overflows.
  ++owner_.turns_;
  owner_.mutex_.unlock();
}

void BackgroundProgress::start() {
  if (thread_) return;
  bell_ = Descriptor(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot start a thread"));
  thread_.emplace([this](const std::stop_token& stop, int stop_fd) { run(stop, stop_fd); });
}

void BackgroundProgress::run(const std::stop_token& stop, int stop_fd) noexcept {
  constexpr Clock::duration shortest_nap = 500us;
  constexpr Clock::duration longest_nap = 4ms;
  try {
    std::vector<pollfd> descriptors;
    Clock::duration nap = shortest_nap;
    for (std::uint64_t seen = 0; !stop.stop_requested();) {
      descriptors.assign({{stop_fd, POLLIN, 0}});
      const std::uint64_t turns = turns_;
      if (std::exchange(seen, turns) != turns || turns % 2 == 1) {
        sleep_on(descriptors, nap);
        nap = std::min(2 * nap, longest_nap);
        continue;
      }
      nap = shortest_nap;
      if (const Clock::duration longest = work(descriptors); longest > 0s)
        sleep_on(descriptors, longest);
    }
  } catch (const std::exception&) {
    // The engine keeps its error for the program's next wait, which also does the work from now on.
  }
}

// Returns how long to sleep.
Clock::duration BackgroundProgress::work(std::vector<pollfd>& descriptors) {
  const std::lock_guard lock(mutex_);
  if (!engine_.is_idle())
    return engine_.progress(Clock::now()) ? Clock::duration() : engine_.prepare_sleep(descriptors);
  eventfd_t rings = 0;
  eventfd_read(bell_.get(), &rings);  // Fails only when nobody has rung.
  is_parked_ = true;
  descriptors.push_back({bell_.get(), POLLIN, 0});
  return 1h;
}

}  // namespace sluice::stream
