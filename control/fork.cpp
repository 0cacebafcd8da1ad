#include "control/fork.hpp"

#include <pthread.h>

#include <memory>
#include <mutex>
#include <vector>

#include "control/failure.hpp"

namespace sluice::control {
namespace {

struct Estate {
  std::uint64_t generation = 0;  // changes only in a child, while it has one thread
  std::mutex mutex;
  std::vector<int> withheld;
};

Estate& estate();

void enter_child() {
  ++estate().generation;
  for (const int fd : estate().withheld) close(fd);
  estate().withheld.clear();
  estate().mutex.unlock();
}

// It is never destroyed, since a stream may be a static object too.
Estate& estate() {
  static Estate* const only = [] {
    auto fresh = std::make_unique<Estate>();
    if (const int error = pthread_atfork([] { estate().mutex.lock(); },
                                         [] { estate().mutex.unlock(); }, enter_child))
      fail_system("prepare for forks", error);
    return fresh.release();
  }();
  return *only;
}

}  // namespace

HomeProcess::HomeProcess() : generation_(estate().generation) {}

bool HomeProcess::is_this_one() const { return generation_ == estate().generation; }

KeptFromChildren::KeptFromChildren(const Descriptor& file) : fd_(file.get()) {
  const std::lock_guard lock(estate().mutex);
  estate().withheld.push_back(fd_);
}

KeptFromChildren::~KeptFromChildren() {
  const std::lock_guard lock(estate().mutex);
  std::erase(estate().withheld, fd_);
}

}  // namespace sluice::control
