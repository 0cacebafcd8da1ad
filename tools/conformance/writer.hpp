#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "tools/conformance/rig.hpp"

namespace sluice::conformance {

struct TestRegion {
  struct Kind {
    bool in_memfd = true;
    std::uint32_t memory = SLUICE_MEMORY_HOST;
    std::size_t blank = 0;  // So many bytes at the front stay untouched, and take no memory.
  };

  TestRegion(std::size_t size, const Kind& kind);

  base::Descriptor memfd;  // Empty for memory without a file.
  base::Mapping pages;
  std::span<std::byte> bytes;
  Bytes key;
};

// A writer's context, polled from a thread of its own as the host does it.
class PlaneWriter {
 public:
  explicit PlaneWriter(const TestSubject& subject);
  PlaneWriter(const TestSubject& subject, const plugin::Config& config);
  ~PlaneWriter();

  [[nodiscard]] const Bytes& address() const { return address_; }

  // The region holds bytes that no other does, and lasts as long as the writer.
  TestRegion& expose(std::size_t size, const TestRegion::Kind& kind = {});
  void rewrite(TestRegion& region);
  // Deregisters the region. To touch its memory is then a crash.
  void retire(TestRegion& region, bool discards = false);

  // A frozen writer is not polled. It thaws by itself when the subject's patience runs out, which
  // frees a call that waits for it, and `thaw` then complains.
  void freeze();
  void thaw();

  // Complains if a poll has failed.
  void close();

  // Calls `use` with the plane, between two polls.
  template <class Use>
  auto with_plane(Use use) {
    const std::lock_guard lock(mutex_);
    return use(*plane_);
  }

 private:
  void serve();
  void take_turn();
  void stop();

  std::chrono::milliseconds patience_;
  std::deque<TestRegion> regions_;
  std::optional<host::Plane> plane_;
  std::vector<std::pair<TestRegion*, host::Plane::Registration>> registrations_;
  Bytes address_;

  std::mutex mutex_;
  std::condition_variable thawed_;
  std::optional<Clock::time_point> frozen_until_;
  bool stopping_ = false;
  std::string breakdown_;
  base::Descriptor alarm_;
  std::thread thread_;
};

}  // namespace sluice::conformance
