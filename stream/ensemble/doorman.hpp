#pragma once

// Joins and leaves an ensemble's streams, on a few threads of its own. Both wait for a writer,
// which may be frozen or gone, and the program must not.
#include <deque>
#include <list>

#include "runtime/thread.hpp"
#include "stream/context.hpp"
#include "stream/ensemble/mailbox.hpp"
#include "stream/ensemble/stream_finder.hpp"

namespace sluice::stream {

class Doorman {
 public:
  // The context and the mailbox outlive it, and the mailbox every reader that it opens.
  Doorman(const StreamContext& context, Options options, Mailbox& mailbox);
  Doorman(const Doorman&) = delete;
  Doorman& operator=(const Doorman&) = delete;
  ~Doorman();

  // A member has gone. If there is a reader, it says goodbye.
  void see_out(std::optional<Reader> reader);
  // A member was lost, and has been reported. It is joined again if it is only out of reach.
  void try_again(std::string name, control::Contact contact);
  // No more streams are joined.
  void lock_door();
  // Waits at most that long for all joining and leaving to end.
  bool is_idle_within(Clock::duration longest);

 private:
  struct Caller {
    std::string name;
    control::Contact contact;
    int attempts = 0;
    int refusals = 0;
    bool was_reported = false;
    Deadline due{};
  };

  void find_streams(const std::stop_token& stop, int stop_fd) noexcept;
  void work(const std::stop_token& stop) noexcept;
  std::optional<Caller> take_caller();
  bool admit(Caller caller, MemberId id) noexcept;
  void turn_away(Caller caller, const Error& error);
  [[nodiscard]] bool is_still_there(const Caller& caller) const;

  const StreamContext& context_;
  Options options_;
  Mailbox& mailbox_;
  StreamFinder finder_;
  std::size_t most_members_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Caller> newcomers_;
  std::list<Caller> retries_;
  std::deque<Reader> leavers_;
  std::size_t members_ = 0;  // with those that are joining or leaving
  std::size_t busy_ = 0;
  std::size_t busy_with_retries_ = 0;
  MemberId last_id_ = 0;
  bool is_locked_ = false;
  bool is_stopping_ = false;
  bool has_warned_ = false;
  std::list<BackgroundThread> threads_;
};

}  // namespace sluice::stream
