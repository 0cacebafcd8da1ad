// Who holds which step. Events in, decisions out: there is no socket, clock or lock in here.
// docs/options.md states the rules.
#pragma once

#include <cstdint>
#include <map>
#include <memory_resource>
#include <optional>
#include <set>
#include <vector>

#include "control/queue/queue_policy.hpp"

namespace sluice::control {

using StepNumber = std::uint64_t;
using ReaderId = std::uint64_t;

// What becomes of a new step.
enum class Admission {
  queue,
  drop,
  wait,
  spill,
  pass,  // It goes to the readers that are there, and is not kept for one that has died.
  lose,  // It goes to nobody.
};

struct Decisions {
  struct Delivery {
    ReaderId reader;
    StepNumber step;
  };
  struct Freed {
    StepNumber step;
    bool retire;  // a reader that was evicted might still read it
  };
  std::vector<Delivery> deliveries;
  std::vector<Freed> freed;
  std::vector<ReaderId> ended;
  std::vector<ReaderId> cut_short;  // they get an error, though they may have been told the end
};

class Ledger {
 public:
  using Steps = std::pmr::set<StepNumber>;

  // The place of a reader that was waited for, and has died.
  struct Vacancy {
    std::uint64_t command;
    StepNumber first_wanted;
    std::uint64_t opened_at;  // as events count
  };

  // A place that a reader with another command has taken. It may only have come to look.
  struct BorrowedPlace {
    Vacancy vacancy;
    StepNumber first_live;  // the steps before it were kept for the dead reader
  };

  struct Account {
    bool latest_only;
    bool pulls;  // it gets a step only when it asks for one
    Steps owed;
    Steps in_hand;
    // Those of either that it is only shown, while they wait to be dealt to a dead reader's
    // successor.
    std::set<StepNumber> lent{};
    std::uint64_t command = 0;
    std::uint64_t joined_at = 0;  // as events count
    std::uint64_t active_at = 0;
    bool asking = false;
    std::optional<StepNumber> last_released{};
    std::uint64_t released = 0;
    std::uint64_t skipped = 0;
    bool ended = false;
    bool is_awaited = false;  // if it dies, steps are kept for the next
    std::optional<BorrowedPlace> borrowed{};

    [[nodiscard]] std::size_t held() const { return owed.size() + in_hand.size(); }
    [[nodiscard]] bool has_read_to_end() const { return ended && held() == 0; }
    // It wants only the latest step, and has come to a newer one.
    [[nodiscard]] bool is_past(StepNumber step) const;
  };

  struct Totals {
    std::uint64_t queued = 0;
    std::uint64_t dropped = 0;
    std::uint64_t unread = 0;
    std::uint64_t unread_by_choice = 0;  // those of them that a latest-only reader passed over
    std::uint64_t skipped = 0;
  };

  struct Unfinished {
    StepNumber step;
    bool is_unread;  // it will count so, if the stream ends now
  };

  explicit Ledger(const QueuePolicy& policy) : policy_(policy) {}

  // Each event's decisions are valid until the next event. Step numbers must rise.
  const Decisions& published(StepNumber step, std::uint64_t bytes,
                             Admission admission = Admission::queue);
  const Decisions& dropped();
  // `command` is the same for each start of one program with the same arguments.
  const Decisions& joined(ReaderId reader, bool latest_only, std::uint64_t command = 0);
  const Decisions& requested(ReaderId reader);
  // Takes back the request, and the step that answered it.
  const Decisions& withdrew(ReaderId reader);
  // The step must be in that reader's hand.
  const Decisions& released(ReaderId reader, StepNumber step);
  const Decisions& left(ReaderId reader, bool cleanly);
  // No more steps will come.
  const Decisions& closed();
  // Frees every step. A reader that held one, or might yet have been dealt one, is cut short.
  const Decisions& finished();

  // For a step of which one rank holds at most this many bytes.
  [[nodiscard]] Admission admit(std::uint64_t bytes, bool disk_has_room = false) const;
  // Steps are kept for a required reader that is not there.
  [[nodiscard]] bool lacks_reader() const;
  // A reader that was waited for has died, and none has taken its place.
  [[nodiscard]] bool has_vacancy() const { return !vacancies_.empty(); }
  // Those that a reader holds, or that are kept for one; and with any of them, the precious one.
  [[nodiscard]] std::vector<Unfinished> unfinished() const;
  // No reader holds a step, and none is kept for one that must be waited for.
  [[nodiscard]] bool drained() const;
  [[nodiscard]] bool holds_oldest(const Account& account) const;

  [[nodiscard]] std::uint64_t depth() const { return queue_.size(); }
  [[nodiscard]] std::uint64_t steps_on_disk() const { return on_disk_.size(); }
  [[nodiscard]] const Totals& totals() const { return totals_; }
  [[nodiscard]] const QueuePolicy& policy() const { return policy_; }
  [[nodiscard]] const std::map<ReaderId, Account>& accounts() const { return accounts_; }

 private:
  struct Entry {
    std::uint64_t bytes = 0;
    std::uint64_t holders = 0;
    bool read = false;
    bool skipped = false;
    bool exposed = false;  // to a reader that did not leave cleanly
    bool missed = false;   // by the reader that has died, whoever else has read it
  };

  [[nodiscard]] bool has_room(std::uint64_t bytes) const;
  [[nodiscard]] bool has_room_to_pass(std::uint64_t bytes) const;
  [[nodiscard]] bool fits(std::uint64_t steps, std::uint64_t bytes) const;
  [[nodiscard]] bool keeps_steps() const { return has_vacancy() || short_of_readers(); }
  [[nodiscard]] bool is_precious(StepNumber step) const;
  [[nodiscard]] bool goes_to_all(StepNumber step) const;
  [[nodiscard]] bool short_of_readers() const;
  [[nodiscard]] bool all_want_latest() const;
  [[nodiscard]] bool nobody_wants_oldest() const;
  [[nodiscard]] ReaderId next_in_turn() const;
  [[nodiscard]] std::optional<StepNumber> superseded_by_next() const;
  [[nodiscard]] bool is_over_for(const Account& account) const;
  [[nodiscard]] StepNumber first_wanted_by(const Account& account) const;

  void begin_event();
  std::optional<StepNumber> take_vacancy(Account& newcomer);
  void vacate(const Account& account, bool cleanly);
  const Decisions& conclude();
  void owe(Account& account, StepNumber step);
  void lend(Account& account, StepNumber step);
  void let_go(StepNumber step);
  void deal_backlog();
  void deal(StepNumber step);
  void pass_over(StepNumber step);
  void serve_requests();
  void take_from_backlog(Account& account);
  void deliver_next(ReaderId reader, Account& account);
  void settle(StepNumber step);
  void free_if_idle(StepNumber step);

  QueuePolicy policy_;
  std::pmr::unsynchronized_pool_resource memory_;  // so that a steady step allocates nothing
  std::pmr::map<StepNumber, Entry> entries_{&memory_};
  Steps queue_{&memory_};    // those that count towards the limits
  Steps on_disk_{&memory_};  // those that would, if they had not been spilled
  Steps reserve_{&memory_};  // kept for late readers
  Steps awaited_{&memory_};  // kept for a reader that is not there
  Steps backlog_{&memory_};  // to be dealt to one reader
  std::uint64_t queued_bytes_ = 0;
  std::map<ReaderId, Account> accounts_;
  std::uint64_t readers_joined_ = 0;
  std::uint64_t events_ = 0;
  StepNumber next_step_ = 0;
  std::vector<Vacancy> vacancies_;
  std::uint64_t readers_done_ = 0;  // that have left, having read to the end
  std::optional<ReaderId> last_dealt_to_;
  std::vector<ReaderId> line_;  // those that are asking, the earliest first
  bool count_was_met_ = false;  // of required readers
  bool closed_ = false;
  bool end_announced_ = false;
  Totals totals_;
  Decisions decisions_;
};

}  // namespace sluice::control
