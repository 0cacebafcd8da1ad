#include "stream/transport/plane_thread.hpp"

#include <sched.h>

#include "runtime/wait.hpp"

namespace sluice::stream {
namespace {

Bytes copy_of(ByteView bytes) { return {bytes.begin(), bytes.end()}; }

void sleep_as_told(const sluice_wait& wait, int stop_fd) {
  std::array descriptors{pollfd{wait.fd, POLLIN, 0}, pollfd{stop_fd, POLLIN, 0}};
  constexpr std::int64_t hour_us = 3'600'000'000;
  sleep_on(descriptors, std::chrono::microseconds(wait.longest_sleep_us < 0
                                                      ? hour_us
                                                      : std::min(wait.longest_sleep_us, hour_us)));
}

}  // namespace

PlaneThread::PlaneThread(std::unique_ptr<host::Plane> plane, const Log& log)
    : plane_(std::move(plane)),
      address_(copy_of(plane_->address())),
      log_(log),
      thread_([this](const std::stop_token& stop, int stop_fd) { serve(stop, stop_fd); }) {}

Bytes PlaneThread::register_memory(std::span<std::byte> memory, int fd) {
  const auto lock = take_turn();
  if (!plane_) throw plugin::Failure(SLUICE_FAILED, "it has stopped serving");
  host::Plane::Registration made = plane_->register_memory(memory, fd);
  Bytes key = copy_of(made.key);
  regions_[memory.data()] = std::move(made.region);
  return key;
}

void PlaneThread::withdraw(const std::byte* memory, bool may_be_read) {
  const auto lock = take_turn();
  if (auto entry = regions_.extract(memory); entry && !may_be_read)
    plane_->discard(std::move(entry.mapped()));
}

// The thread gives way, since a mutex that it takes in a loop would starve the program.
std::unique_lock<std::mutex> PlaneThread::take_turn() {
  ++waiting_;
  std::unique_lock lock(mutex_);
  --waiting_;
  return lock;
}

void PlaneThread::serve(const std::stop_token& stop, int stop_fd) noexcept {
  try {
    while (!stop.stop_requested()) {
      while (waiting_ > 0) sched_yield();
      if (const std::optional<sluice_wait> wait = poll()) sleep_as_told(*wait, stop_fd);
    }
  } catch (const std::exception& error) {
    has_warned_ = true;
    log_(Log::warning, "the {} plane has stopped serving, so readers must take another: {}",
         plane_->name(), error.what());
    // Left open, a plane that serves nothing would keep its readers waiting for their timeout.
    const std::lock_guard lock(mutex_);
    regions_.clear();
    plane_.reset();
  }
}

std::optional<sluice_wait> PlaneThread::poll() {
  const std::lock_guard lock(mutex_);
  std::array<sluice_completion, 1> none{};
  plane_->poll(none);
  return plane_->prepare_wait();
}

}  // namespace sluice::stream
