// One of a writer rank's planes, and the thread that polls it while the program computes.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "base/bytes.hpp"
#include "runtime/thread.hpp"
#include "stream/transport/planes.hpp"

namespace sluice::stream {

class PlaneThread {
 public:
  PlaneThread(std::unique_ptr<host::Plane> plane, const Log& log);

  [[nodiscard]] const Bytes& address() const { return address_; }

  // Returns the key. Throws plugin::Failure.
  Bytes register_memory(std::span<std::byte> memory, int fd);
  // Memory that is not registered is harmless.
  void withdraw(const std::byte* memory, bool may_be_read);

  // True only once, so that a plane's trouble gets one warning.
  bool may_warn() { return !has_warned_.exchange(true); }

 private:
  std::unique_lock<std::mutex> take_turn();
  void serve(const std::stop_token& stop, int stop_fd) noexcept;
  std::optional<sluice_wait> poll();

  std::unique_ptr<host::Plane> plane_;  // null once it has failed
  Bytes address_;
  std::map<const std::byte*, host::Plane::Region> regions_;
  const Log& log_;
  std::mutex mutex_;
  std::atomic<int> waiting_ = 0;
  std::atomic<bool> has_warned_ = false;
  BackgroundThread thread_;
};

}  // namespace sluice::stream
