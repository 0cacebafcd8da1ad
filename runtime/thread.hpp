#pragma once

#include <functional>
#include <thread>

#include "base/descriptor.hpp"

namespace sluice::inline runtime {

// A thread that receives none of the application's signals. Its body runs until `stop_fd` becomes
// readable, and must not throw.
class BackgroundThread {
 public:
  explicit BackgroundThread(std::function<void(const std::stop_token&, int stop_fd)> body);
  BackgroundThread(const BackgroundThread&) = delete;
  BackgroundThread& operator=(const BackgroundThread&) = delete;
  ~BackgroundThread();

 private:
  Descriptor stop_;
  std::jthread thread_;
};

// Throws unless this many more can exist at once.
void require_headroom(int descriptors, int threads);

}  // namespace sluice::inline runtime
