// Readers die at random, while viewers come and go. No step may be lost to the analysis.
#include "control/queue/ledger.hpp"
#include "tests/support/unit.hpp"

namespace sluice::test {

namespace {

class Succession {
 public:
  explicit Succession(const control::QueuePolicy& policy) : ledger_(policy) { join(false); }

  void random_event() {
    const std::uint64_t choice = pick(0, 11);
    if (choice < 4) return publish();
    if (choice == 4 || readers_.empty()) return join(/*is_viewer=*/has_analysis() || one_in(3));
    const auto reader = std::next(readers_.begin(), long(pick(0, readers_.size() - 1)));
    const control::ReaderId id = reader->first;
    if (choice == 5) {
      const bool cleanly = reader->second.is_viewer && one_in(2);
      readers_.erase(reader);
      return heed(ledger_.left(id, cleanly));
    }
    if (choice > 6 || !ledger_.accounts().at(id).pulls) return work(id);
    reader->second.in_hand.clear();
    heed(ledger_.withdrew(id));
  }

  void close() {
    heed(ledger_.closed());
    for (std::uint64_t round = 0; round < 2 * published_ + 2; ++round)
      for (const auto& [id, reader] : readers_) work(id);
    ENSURE(ledger_.drained());
    std::set<control::StepNumber> safe = analysed_;
    for (const auto [step, is_unread] : ledger_.unfinished()) safe.insert(step);
    ENSURE(safe.size() + lost_ >= published_);
    ENSURE(ledger_.finished().cut_short.empty());
    ENSURE(ledger_.totals().unread >= published_ - analysed_.size() || has_viewed_);
  }

 private:
  struct Reader {
    bool is_viewer;
    std::set<control::StepNumber> in_hand{};
  };

  [[nodiscard]] bool has_analysis() const {
    return std::ranges::any_of(readers_, [](const auto& each) { return !each.second.is_viewer; });
  }

  void join(bool is_viewer) {
    has_viewed_ |= is_viewer;
    readers_[++last_reader_] = {is_viewer};
    heed(ledger_.joined(last_reader_, is_viewer, pick(0, 2)));
  }

  void publish() {
    const bool disk_has_room = !one_in(5);
    const control::Admission admission = ledger_.admit(1, disk_has_room);
    ENSURE(admission != control::Admission::wait || has_analysis() ||
           !(disk_has_room || readers_.empty()));
    if (admission == control::Admission::wait) return;
    if (admission == control::Admission::pass || admission == control::Admission::lose) ++lost_;
    heed(ledger_.published(published_++, 1, admission));
  }

  void work(control::ReaderId id) {
    Reader& reader = readers_.at(id);
    if (reader.in_hand.empty()) {
      if (ledger_.accounts().at(id).pulls) heed(ledger_.requested(id));
      return;
    }
    const control::StepNumber step = reader.in_hand.extract(reader.in_hand.begin()).value();
    // A viewer may be dealt a step while the analysis lives.
    const bool is_dealt = ledger_.policy().distribution != control::Distribution::all_to_all &&
                          !ledger_.accounts().at(id).lent.contains(step);
    if (!reader.is_viewer || is_dealt) ENSURE(analysed_.insert(step).second);
    heed(ledger_.released(id, step));
  }

  void heed(const control::Decisions& decisions) {
    for (const auto [id, step] : decisions.deliveries)
      ENSURE(readers_.at(id).in_hand.insert(step).second);
  }

  control::Ledger ledger_;
  std::map<control::ReaderId, Reader> readers_;
  control::ReaderId last_reader_ = 0;
  std::uint64_t published_ = 0;
  std::uint64_t lost_ = 0;
  std::set<control::StepNumber> analysed_;
  bool has_viewed_ = false;
};

// Under RoundRobin a viewer skips steps of its own by choice.
TEST(LedgerSuccession, EveryStepIsAnalysedOnceOrKeptOrCounted) {
  for_all([] {
    Succession trial({.step_limit = pick(1, 3),
                      .distribution = one_in(2) ? control::Distribution::all_to_all
                                                : control::Distribution::on_demand,
                      .outlasts_readers = true,
                      .rendezvous_readers = 1});
    for (std::uint64_t events = pick(0, 150); events > 0; --events) trial.random_event();
    trial.close();
  });
}

TEST(LedgerSuccession, ARestartThatComesBeforeTheEvictionTakesThePlace) {
  for (const std::uint64_t command : {7, 8}) {
    control::Ledger ledger({.outlasts_readers = true, .rendezvous_readers = 1});
    ledger.joined(1, false, 7);
    ledger.published(0, 1);
    ledger.joined(2, false, command);
    ledger.left(1, /*cleanly=*/false);
    EXPECT_EQ(ledger.has_vacancy(), command != 7);
    ledger.left(2, /*cleanly=*/false);
    EXPECT_TRUE(ledger.has_vacancy());
  }
}

using StepList = std::vector<control::StepNumber>;

// Readers 1 and 2 have the commands 1 and 2, and have released the steps before 4 and 2, of six.
class TwoAnalyses : public testing::Test {
 protected:
  TwoAnalyses() {
    for (const control::ReaderId reader : {1, 2}) ledger.joined(reader, false, reader);
    for (control::StepNumber step = 0; step < 6; ++step) ledger.published(step, 1);
    release(1, {0, 1, 2, 3});
    release(2, {0, 1});
  }

  StepList join(control::ReaderId reader, std::uint64_t command) {
    StepList steps;
    for (const auto& delivery : ledger.joined(reader, false, command).deliveries)
      steps.push_back(delivery.step);
    return steps;
  }

  void release(control::ReaderId reader, const StepList& steps) {
    for (const control::StepNumber step : steps) ledger.released(reader, step);
  }

  void die(control::ReaderId reader) { ledger.left(reader, /*cleanly=*/false); }

  control::Ledger ledger{
      {.step_limit = 0, .outlasts_readers = true, .rendezvous_readers = 2, .kept_memory_limit = 4}};
};

TEST_F(TwoAnalyses, EachGoesOnWhereItStopped) {
  die(1);
  die(2);
  EXPECT_EQ(join(3, 1), (StepList{4, 5}));
  EXPECT_EQ(join(4, 2), (StepList{2, 3, 4, 5}));
  EXPECT_FALSE(ledger.has_vacancy());
}

TEST_F(TwoAnalyses, TheEarlyRestartOfOneLeavesTheOthersPlaceOpen) {
  die(1);
  EXPECT_EQ(join(3, 2), (StepList{2, 3, 4, 5}));
  die(2);
  EXPECT_EQ(join(4, 1), (StepList{4, 5}));
  EXPECT_FALSE(ledger.has_vacancy());
}

TEST_F(TwoAnalyses, AnotherCommandThatOnlyLooksLeavesTheRest) {
  die(2);
  EXPECT_EQ(join(3, 9), (StepList{2, 3, 4, 5}));
  release(3, {2});
  ledger.left(3, /*cleanly=*/true);
  EXPECT_EQ(join(4, 2), (StepList{3, 4, 5}));
}

TEST_F(TwoAnalyses, AnotherCommandGivesThePlaceBack) {
  die(2);
  join(3, 9);
  release(3, {2});
  EXPECT_EQ(join(4, 2), (StepList{3, 4, 5}));
  ledger.left(3, /*cleanly=*/true);
  EXPECT_FALSE(ledger.has_vacancy());
  die(4);
  EXPECT_TRUE(ledger.has_vacancy());
}

TEST_F(TwoAnalyses, AnotherCommandMovesToThePlaceThatIsLeft) {
  die(1);
  die(2);
  EXPECT_EQ(join(3, 9), (StepList{2, 3, 4, 5}));
  EXPECT_EQ(join(4, 1), (StepList{4, 5}));
  EXPECT_FALSE(ledger.has_vacancy());
  die(3);
  EXPECT_EQ(join(5, 2), (StepList{2, 3, 4, 5}));
  EXPECT_FALSE(ledger.accounts().at(5).borrowed);
}

TEST_F(TwoAnalyses, AnotherCommandFillsNoPlaceThatOpenedAfterItCame) {
  die(1);
  release(3, join(3, 9));
  die(2);
  join(4, 1);
  EXPECT_EQ(join(5, 2), (StepList{2, 3, 4, 5}));
}

TEST_F(TwoAnalyses, AnotherCommandThatHasCaughtUpMayEndTheAnalysis) {
  die(2);
  release(3, join(3, 9));
  ledger.published(6, 1);
  ledger.left(3, /*cleanly=*/true);
  EXPECT_FALSE(ledger.has_vacancy());
}

TEST_F(TwoAnalyses, AQueueWithNoLimitSpillsWhileOneIsMissing) {
  EXPECT_EQ(ledger.admit(1, /*disk_has_room=*/true), control::Admission::queue);
  die(2);
  EXPECT_EQ(ledger.admit(1, /*disk_has_room=*/true), control::Admission::spill);
}

}  // namespace

}  // namespace sluice::test
