#pragma once

#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "base/network.hpp"

namespace sluice::tools::relay {

// Where the relay may connect to. One thread follows the writer, and another asks.
class Destinations {
 public:
  enum class Standing {
    current,
    // Of a writer that is gone or silent. Its ports may be a stranger's by now, so nothing is
    // forwarded. But whether they refuse a connection tells a reader that the writer is dead.
    former,
    foreign,
    unknown,  // There is no writer just now, and the next may have it.
  };

  void set(const std::vector<std::string>& endpoints) {
    const std::lock_guard lock(mutex_);
    endpoints_ = {endpoints.begin(), endpoints.end()};
    are_current_ = true;
  }

  void lapse() {
    const std::lock_guard lock(mutex_);
    are_current_ = false;
  }

  [[nodiscard]] Standing standing_of(const base::IpPort& destination) const {
    const std::lock_guard lock(mutex_);
    if (endpoints_.contains(destination.text()))
      return are_current_ ? Standing::current : Standing::former;
    return are_current_ ? Standing::foreign : Standing::unknown;
  }

 private:
  mutable std::mutex mutex_;
  std::set<std::string> endpoints_;
  bool are_current_ = false;
};

}  // namespace sluice::tools::relay
