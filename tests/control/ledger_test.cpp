#include "control/queue/ledger.hpp"

#include "tests/support/unit.hpp"

namespace sluice::test {
namespace {

using control::Ledger;

// "free 0; 1<-2; end 1": step 0 is freed, reader 1 gets step 2, and is told the end.
std::string told(const control::Decisions& decisions) {
  std::string text;
  const auto add = [&](const std::string& part) { text += (text.empty() ? "" : "; ") + part; };
  for (const auto [step, retire] : decisions.freed)
    add((retire ? "retire " : "free ") + std::to_string(step));
  for (const auto [reader, step] : decisions.deliveries)
    add(std::to_string(reader) + "<-" + std::to_string(step));
  for (const auto reader : decisions.ended) add("end " + std::to_string(reader));
  for (const auto reader : decisions.cut_short) add("fail " + std::to_string(reader));
  return text;
}

TEST(Ledger, AnEmptyQueueAdmitsAnyStep) {
  Ledger ledger({.step_limit = 0, .memory_limit = 10});
  ledger.joined(1, false);
  EXPECT_EQ(ledger.admit(1000), control::Admission::queue);
  ledger.published(0, 6);
  EXPECT_EQ(ledger.admit(4), control::Admission::queue);
  EXPECT_EQ(ledger.admit(5), control::Admission::wait);
}

TEST(Ledger, ALateReaderGetsThePreciousStepTheReserveAndTheQueue) {
  Ledger ledger({.reserve_limit = 2, .first_is_precious = true});
  for (const int step : {0, 1, 2}) EXPECT_EQ(told(ledger.published(step, 1)), "");
  EXPECT_EQ(told(ledger.published(3, 1)), "free 1");
  EXPECT_EQ(told(ledger.joined(1, false)), "1<-0; 1<-2; 1<-3");
  EXPECT_EQ(ledger.depth(), 0);
  ledger.published(4, 1);
  EXPECT_EQ(told(ledger.joined(2, false)), "2<-0; 2<-2; 2<-3; 2<-4");
}

TEST(Ledger, ARestartedReaderGetsWhatWasNotReleased) {
  Ledger ledger({.required_readers = 1});
  ledger.joined(1, false);
  ledger.published(0, 1);
  ledger.published(1, 1);
  EXPECT_EQ(told(ledger.released(1, 0)), "free 0");
  EXPECT_EQ(told(ledger.left(1, false)), "");
  EXPECT_TRUE(ledger.lacks_reader());
  EXPECT_EQ(told(ledger.joined(2, false)), "2<-1");
  EXPECT_EQ(told(ledger.released(2, 1)), "retire 1");
}

TEST(Ledger, ARequiredReaderThatHasFinishedIsNotMissed) {
  Ledger ledger({.required_readers = 2});
  ledger.joined(1, false);
  ledger.joined(2, false);
  ledger.published(0, 1);
  EXPECT_EQ(told(ledger.closed()), "end 1; end 2");
  ledger.released(1, 0);
  ledger.left(1, true);
  EXPECT_EQ(told(ledger.released(2, 0)), "free 0");
  EXPECT_TRUE(ledger.drained());
}

TEST(Ledger, ALatestOnlyReaderNeverFillsTheDefaultQueue) {
  Ledger ledger({});
  ledger.joined(1, true);
  ledger.requested(1);
  EXPECT_EQ(told(ledger.published(0, 1)), "1<-0");
  for (int step = 1; step < 10; ++step) {
    EXPECT_EQ(ledger.admit(1), control::Admission::queue);
    ledger.published(step, 1);
  }
  ledger.released(1, 0);
  EXPECT_EQ(told(ledger.requested(1)), "1<-9");
  EXPECT_EQ(ledger.totals().skipped, 8);
}

TEST(Ledger, RoundRobinEndsOnlyWhenADeadReadersStepIsReleased) {
  Ledger ledger({.distribution = control::Distribution::round_robin});
  ledger.joined(1, false);
  ledger.joined(2, false);
  EXPECT_EQ(told(ledger.published(0, 1)), "1<-0");
  EXPECT_EQ(told(ledger.published(1, 1)), "2<-1");
  EXPECT_EQ(told(ledger.closed()), "");
  EXPECT_EQ(told(ledger.released(2, 1)), "free 1");
  EXPECT_EQ(told(ledger.left(1, false)), "2<-0");
  EXPECT_EQ(told(ledger.released(2, 0)), "retire 0; end 2");
}

TEST(Ledger, OnDemandServesWhoeverAskedFirst) {
  Ledger ledger({.distribution = control::Distribution::on_demand});
  for (const int reader : {1, 2}) ledger.joined(reader, false);
  for (const int reader : {2, 1, 2}) ledger.requested(reader);
  EXPECT_EQ(told(ledger.published(0, 1)), "2<-0");
  EXPECT_EQ(told(ledger.left(2, true)), "1<-0");
}

TEST(Ledger, FinishingRetiresWhatAReaderStillHolds) {
  Ledger ledger({.distribution = control::Distribution::round_robin});
  for (const int reader : {1, 2}) ledger.joined(reader, false);
  ledger.published(0, 1);
  ledger.closed();
  EXPECT_EQ(told(ledger.finished()), "retire 0; fail 1; fail 2");
  EXPECT_EQ(ledger.totals().unread, 1);
}

TEST(Ledger, FinishingFailsAReaderThatHadStepsToAskFor) {
  Ledger ledger({.distribution = control::Distribution::on_demand});
  ledger.joined(1, false);
  ledger.published(0, 1);
  ledger.closed();
  EXPECT_EQ(told(ledger.finished()), "free 0; fail 1");
}

TEST(Ledger, ARequiredReaderThatHasFinishedStillCountsWhenAnotherRestarts) {
  Ledger ledger({.required_readers = 2});
  for (const int reader : {1, 2}) ledger.joined(reader, false);
  ledger.published(0, 1);
  ledger.closed();
  ledger.released(1, 0);
  ledger.left(1, true);
  ledger.left(2, true);
  EXPECT_TRUE(ledger.lacks_reader());
  EXPECT_EQ(told(ledger.joined(3, false)), "3<-0; end 3");
  EXPECT_EQ(told(ledger.released(3, 0)), "free 0");
  EXPECT_TRUE(ledger.drained());
}

TEST(Ledger, APassingViewerDoesNotStandInForTheRequiredReader) {
  Ledger ledger({.required_readers = 1});
  ledger.joined(1, false);
  for (const int step : {0, 1}) ledger.published(step, 1);
  ledger.closed();
  ledger.joined(2, true);
  ledger.requested(2);
  EXPECT_EQ(told(ledger.released(2, 1)), "end 2");
  ledger.left(2, true);
  EXPECT_EQ(told(ledger.left(1, false)), "");
  EXPECT_EQ(told(ledger.joined(3, false)), "3<-0; 3<-1; end 3");
}

TEST(Ledger, StepsAreDealtOnceTheRequiredReadersHaveComeAndWhileAnyIsLeft) {
  Ledger ledger({.required_readers = 2, .distribution = control::Distribution::round_robin});
  ledger.joined(1, false);
  for (const int step : {0, 1}) EXPECT_EQ(told(ledger.published(step, 1)), "");
  EXPECT_TRUE(ledger.lacks_reader());
  EXPECT_EQ(told(ledger.joined(2, false)), "1<-0; 2<-1");
  EXPECT_EQ(told(ledger.left(2, true)), "1<-1");
  EXPECT_FALSE(ledger.lacks_reader());
  EXPECT_EQ(told(ledger.left(1, true)), "");
  EXPECT_TRUE(ledger.lacks_reader());
  EXPECT_EQ(told(ledger.joined(3, false)), "3<-0; 3<-1");
}

TEST(Ledger, ADeadReadersStepPassesALatestOnlyReaderThatIsAhead) {
  Ledger ledger({.step_limit = 0, .distribution = control::Distribution::round_robin});
  ledger.joined(1, false);
  ledger.joined(2, false);
  ledger.joined(3, true);
  for (const int step : {0, 1, 2, 3, 4}) ledger.published(step, 1);
  EXPECT_EQ(told(ledger.left(1, true)), "free 2; 2<-0");
  EXPECT_EQ(told(ledger.requested(3)), "3<-3");
}

}  // namespace
}  // namespace sluice::test
