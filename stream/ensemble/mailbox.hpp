#pragma once

// What other threads have for the one that uses an ensemble.
#include <condition_variable>
#include <mutex>
#include <set>
#include <sluice/ensemble.hpp>

#include "control/rendezvous/contact.hpp"
#include "runtime/wait.hpp"

namespace sluice::stream {

using MemberId = std::uint64_t;

class Mailbox {
 public:
  // It has a reader, or else an error.
  struct Arrival {
    MemberId id;
    std::string name;
    std::shared_ptr<Reader> reader;
    std::optional<Error> error;
    control::Contact contact{};
  };

  struct Mail {
    std::vector<Arrival> arrivals;
    std::set<MemberId> with_news;
  };

  void post(Arrival arrival) {
    const std::lock_guard lock(mutex_);
    mail_.arrivals.push_back(std::move(arrival));
    posted_.notify_one();
  }

  void post_news(MemberId id) noexcept try {
    const std::lock_guard lock(mutex_);
    if (mail_.with_news.insert(id).second) posted_.notify_one();
  } catch (const std::bad_alloc&) {
    // The keeper says it again at its next tick.
  }

  // Waits for some for at most that long.
  Mail take(Clock::duration longest) {
    std::unique_lock lock(mutex_);
    if (longest > Clock::duration())
      posted_.wait_for(lock, longest,
                       [this] { return !mail_.arrivals.empty() || !mail_.with_news.empty(); });
    return std::exchange(mail_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable posted_;
  Mail mail_;
};

}  // namespace sluice::stream
