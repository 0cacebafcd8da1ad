// Drives the ledger with random events, and watches its decisions from outside.
#include "control/queue/ledger.hpp"
#include "tests/support/unit.hpp"

namespace sluice::test {
namespace {

using control::Distribution;
using control::ReaderId;
using control::StepNumber;

class Trial {
 public:
  explicit Trial(const control::QueuePolicy& policy) : policy_(policy), ledger_(policy) {}

  void random_event() {
    const std::uint64_t choice = pick(0, 11);
    if (choice < 4) return publish();
    if (choice == 4 || readers_.empty()) return join(one_in(4));
    const ReaderId id = std::next(readers_.begin(), long(pick(0, readers_.size() - 1)))->first;
    if (choice == 5) return leave(id, one_in(2));
    if (choice == 6) return withdraw(id);
    work(id);
  }

  void close() {
    closed_ = true;
    heed(ledger_.closed());
  }

  // With enough readers that keep working, the stream must reach its end.
  void run_to_the_end() {
    close();
    while (ledger_.lacks_reader() && readers_.size() < policy_.required_readers) join(false);
    for (std::uint64_t round = 0; round < 2 * published_ + 2; ++round)
      for (const auto& [id, reader] : readers_) work(id);
    ENSURE(ledger_.drained() && ledger_.depth() == 0);
    for (const auto& [id, reader] : readers_) ENSURE(reader.ended);
    heed(ledger_.finished());

    ENSURE(live_.empty() && ledger_.totals().queued == published_);
    ENSURE(ledger_.totals().unread == published_ - read_.size());
    if (policy_.required_readers > 0 && !anyone_skips_) ENSURE(read_.size() == published_);
  }

  // As when CloseTimeoutSecs runs out: a reader gets an error just if it misses something.
  void cut_short() {
    const bool drained = ledger_.drained();
    const bool steps_undone = dealing() && ledger_.depth() > 0;
    const control::Decisions& decisions = ledger_.finished();
    ENSURE(decisions.freed.size() == live_.size());
    ENSURE(!drained || decisions.cut_short.empty());
    for (const auto& [id, reader] : readers_) {
      const auto failures = std::ranges::count(decisions.cut_short, id);
      ENSURE(failures == 1 || (reader.in_hand.empty() && !steps_undone));
      ENSURE(failures == 1 || reader.ended);
    }
    ENSURE(ledger_.totals().unread == published_ - read_.size());
  }

 private:
  struct Reader {
    bool latest_only;
    bool pulls;
    std::vector<StepNumber> in_hand{};
    std::optional<StepNumber> newest{};
    StepNumber joined_at = 0;
    bool asking = false;
    bool ended = false;
  };

  [[nodiscard]] bool dealing() const { return policy_.distribution != Distribution::all_to_all; }
  [[nodiscard]] bool precious(StepNumber step) const {
    return policy_.first_is_precious && step == 0;
  }

  void publish() {
    const std::uint64_t bytes = pick(0, 100);
    if (closed_ || ledger_.admit(bytes) != control::Admission::queue) return;
    live_[published_] = bytes;
    heed(ledger_.published(published_++, bytes));
    ENSURE(policy_.step_limit == 0 || ledger_.depth() <= policy_.step_limit);
    // Whatever lives beyond the queue is precious, reserved, or a late reader's from the reserve.
    ENSURE(live_.size() <= ledger_.depth() + 1 + policy_.reserve_limit * (1 + last_reader_));
    if (policy_.memory_limit > 0 && policy_.reserve_limit == 0 && ledger_.depth() > 1) {
      std::uint64_t staged = 0;
      for (const auto& [step, size] : live_) staged += precious(step) ? 0 : size;
      ENSURE(staged <= policy_.memory_limit);
    }
  }

  void join(bool latest_only) {
    anyone_skips_ |= latest_only;
    const bool pulls = latest_only || policy_.distribution == Distribution::on_demand;
    readers_[++last_reader_] = {
        .latest_only = latest_only, .pulls = pulls, .joined_at = published_};
    heed(ledger_.joined(last_reader_, latest_only));
  }

  void leave(ReaderId id, bool cleanly) {
    if (!cleanly) exposed_.insert(readers_[id].in_hand.begin(), readers_[id].in_hand.end());
    readers_.erase(id);
    heed(ledger_.left(id, cleanly));
  }

  void withdraw(ReaderId id) {
    Reader& reader = readers_[id];
    if (!reader.pulls) return;
    reader.asking = false;
    if (!reader.in_hand.empty()) reader.newest.reset(), reader.joined_at = published_;
    reader.in_hand.clear();
    heed(ledger_.withdrew(id));
  }

  void work(ReaderId id) {
    Reader& reader = readers_[id];
    if (!reader.in_hand.empty()) {
      const StepNumber step = reader.in_hand.front();
      reader.in_hand.erase(reader.in_hand.begin());
      const bool is_first_time = read_.insert(step).second;
      ENSURE(is_first_time || !dealing() || precious(step));
      heed(ledger_.released(id, step));
    } else if (reader.pulls) {
      reader.asking = true;
      heed(ledger_.requested(id));
    }
  }

  void heed(const control::Decisions& decisions) {
    for (const auto [step, retire] : decisions.freed) {
      ENSURE(live_.erase(step) == 1);
      ENSURE(retire == exposed_.contains(step));
      ENSURE(holders(step) == 0);
    }
    for (const auto [id, step] : decisions.deliveries) deliver(readers_.at(id), step);
    for (const ReaderId id : decisions.ended) {
      Reader& reader = readers_.at(id);
      ENSURE(closed_ && !std::exchange(reader.ended, true));
      if (!dealing() && reader.joined_at < published_) ENSURE(reader.newest == published_ - 1);
      for (const auto& [step, size] : live_)
        if (dealing() && !precious(step)) ENSURE(holders(step) == 0);
    }
  }

  void deliver(Reader& reader, StepNumber step) {
    ENSURE(live_.contains(step) && !reader.ended);
    ENSURE(!reader.pulls || std::exchange(reader.asking, false));
    if (dealing()) {
      ENSURE(precious(step) || holders(step) == 0);
      ENSURE(!reader.latest_only || reader.newest < step);
    } else {
      ENSURE(reader.newest < step);
      if (!reader.latest_only && step > reader.joined_at) ENSURE(reader.newest == step - 1);
      if (reader.latest_only && step >= reader.joined_at && !precious(step))
        ENSURE(step == published_ - 1);
    }
    reader.newest = step;
    reader.in_hand.push_back(step);
  }

  [[nodiscard]] long holders(StepNumber step) const {
    long count = 0;
    for (const auto& [id, reader] : readers_) count += std::ranges::count(reader.in_hand, step);
    return count;
  }

  control::QueuePolicy policy_;
  control::Ledger ledger_;
  std::map<ReaderId, Reader> readers_;
  ReaderId last_reader_ = 0;
  StepNumber published_ = 0;
  std::map<StepNumber, std::uint64_t> live_;
  std::set<StepNumber> read_;
  std::set<StepNumber> exposed_;
  bool anyone_skips_ = false;
  bool closed_ = false;
};

void try_random_histories(Distribution distribution) {
  for_all([&] {
    Trial trial({.step_limit = pick(0, 4),
                 .memory_limit = one_in(3) ? pick(1, 300) : 0,
                 .required_readers = pick(0, 2),
                 .reserve_limit = one_in(2) ? pick(1, 3) : 0,
                 .first_is_precious = one_in(3),
                 .distribution = distribution});
    for (std::uint64_t events = pick(0, 80); events > 0; --events) trial.random_event();
    trial.close();
    for (std::uint64_t events = pick(0, 12); events > 0; --events) trial.random_event();
    if (one_in(5)) return trial.cut_short();
    trial.run_to_the_end();
  });
}

TEST(LedgerModel, AllToAllKeepsItsPromises) { try_random_histories(Distribution::all_to_all); }
TEST(LedgerModel, RoundRobinKeepsItsPromises) { try_random_histories(Distribution::round_robin); }
TEST(LedgerModel, OnDemandKeepsItsPromises) { try_random_histories(Distribution::on_demand); }

}  // namespace
}  // namespace sluice::test
