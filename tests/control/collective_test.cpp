#include "control/collective/collective.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <deque>
#include <mutex>
#include <set>
#include <thread>

#include "runtime/failure.hpp"

namespace sluice::control {
namespace {

using namespace std::chrono_literals;

class Mailbox {
 public:
  void post(ByteView bytes) {
    const std::scoped_lock lock(mutex_);
    letters_.emplace_back(bytes.begin(), bytes.end());
  }

  std::optional<Bytes> take() {
    const std::scoped_lock lock(mutex_);
    if (letters_.empty()) return {};
    Bytes letter = std::move(letters_.front());
    letters_.pop_front();
    return letter;
  }

 private:
  std::mutex mutex_;
  std::deque<Bytes> letters_;
};

struct Mail {
  explicit Mail(int ranks) : up(ranks), down(ranks) {}
  std::vector<Mailbox> up;
  std::vector<Mailbox> down;
};

// Takes in one message a test, as Open MPI does over InfiniBand.
class MailCohort final : public Cohort {
 public:
  MailCohort(Mail& mail, int rank, bool reduces) : mail_(mail), rank_(rank), reduces_(reduces) {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return static_cast<int>(mail_.up.size()); }

  void start_broadcast(std::span<std::byte> data) override {
    if (rank_ != 0) return expect(mail_.down[rank_], data);
    for (int rank = 1; rank < size(); ++rank) mail_.down[rank].post(data);
  }

  void start_gather(ByteView mine, std::span<std::byte> all) override {
    if (rank_ != 0) return mail_.up[rank_].post(mine);
    operations += 'g';
    for (int rank = 1; rank < size(); ++rank)
      expect(mail_.up[rank], all.subspan(rank * mine.size(), mine.size()));
  }

  void start_gather_uneven(ByteView mine, std::span<const std::span<std::byte>> parts) override {
    if (!mine.empty()) mail_.up[rank_].post(mine);
    for (std::size_t rank = 1; rank < parts.size(); ++rank)
      if (!parts[rank].empty()) expect(mail_.up[rank], parts[rank]);
  }

  bool start_bitwise_and(std::span<const std::uint64_t> mine,
                         std::span<std::uint64_t> result) override {
    if (!reduces_) return Cohort::start_bitwise_and(mine, result);
    if (rank_ != 0) return mail_.up[rank_].post(std::as_bytes(mine)), true;
    operations += 'r';
    std::ranges::copy(mine, result.begin());
    for (int rank = 1; rank < size(); ++rank)
      pending_.push_back({&mail_.up[rank], std::as_writable_bytes(result), /*combines=*/true});
    return true;
  }

  bool test() override {
    if (pending_.empty()) return true;
    if (Clock::now() < deaf_until) return false;
    const auto [mailbox, room, combines] = pending_.back();
    const std::optional<Bytes> letter = mailbox->take();
    if (!letter) return false;
    EXPECT_EQ(letter->size(), room.size());
    for (std::size_t i = 0; i < std::min(letter->size(), room.size()); ++i)
      room[i] = combines ? room[i] & (*letter)[i] : (*letter)[i];
    pending_.pop_back();
    if (on_message) on_message();
    return pending_.empty();
  }

  std::string operations;  // on rank 0: r for each reduction, and g for each gather
  Deadline deaf_until;
  std::function<void()> on_message;

 private:
  struct Pending {
    Mailbox* mailbox;
    std::span<std::byte> room;
    bool combines;
  };

  void expect(Mailbox& mailbox, std::span<std::byte> room) {
    pending_.push_back({&mailbox, room, /*combines=*/false});
  }

  Mail& mail_;
  int rank_;
  bool reduces_;
  std::vector<Pending> pending_;
};

void run_ranks(int ranks, bool reduces, const std::function<void(Collective&, MailCohort&)>& body) {
  Mail mail(ranks);
  const Log log("test");
  std::vector<std::jthread> threads;
  threads.reserve(ranks);
  for (int rank = 0; rank < ranks; ++rank)
    threads.emplace_back([&, rank] {
      const auto cohort = std::make_shared<MailCohort>(mail, rank, reduces);
      Collective collective(cohort, log);
      body(collective, *cohort);
    });
}

using ReportOf = std::function<std::string(std::size_t rank)>;

// Checks every report and the answer. On rank 0, gives whether the others were found alike.
bool exchange_texts(Collective& collective, const ReportOf& report_of) {
  const auto bytes = [](const std::string& text) { return std::as_bytes(std::span(text)); };
  const std::string mine = report_of(collective.rank());
  const std::string answer = "answer to " + report_of(1);
  bool alike = false;
  const auto decide = [&](Reports reports) {
    std::size_t rank = 0;
    for (const ByteView report : reports) {
      EXPECT_TRUE(same_bytes(report, bytes(report_of(rank)))) << "rank " << rank;
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(reports[rank++].data()) % 8, 0);
    }
    EXPECT_EQ(rank, collective.size());
    alike = reports.others_alike();
    return bytes(answer);
  };
  const auto report = [&] { return bytes(mine); };
  EXPECT_TRUE(same_bytes(collective.exchange({}, report, decide), bytes(answer)));
  return alike;
}

ReportOf all_say(std::size_t size) {
  return [size](std::size_t rank) { return rank == 0 ? "its own" : std::string(size, 'a'); };
}

// One bit apart, which the odd rank has either set or cleared.
ReportOf last_byte_differs(std::size_t size, std::size_t odd_rank, char byte) {
  return [=](std::size_t rank) {
    return std::string(size - 1, 'a') + (rank == odd_rank ? byte : 'a');
  };
}

TEST(Collective, ReportsThatAreAlikeNeedNoGather) {
  struct Round {
    ReportOf reports;
    bool alike;
    std::string operations;
  };
  const std::vector<Round> rounds{
      {all_say(100), true, "g"},
      {all_say(100), true, "r"},
      {all_say(0), true, "r"},
      {all_say(301), true, "rr"},
      {all_say(301), true, "r"},
      {all_say(9001), true, "rr"},
      {last_byte_differs(9001, 19, 'c'), false, "rrg"},
      {last_byte_differs(50, 1, 'c'), false, "g"},
      {all_say(50), true, "g"},
      {last_byte_differs(50, 7, '`'), false, "rg"},
      {all_say(50), true, "g"},
      {[](std::size_t rank) { return std::string(rank * 37, '\0'); }, false, "rg"},
  };
  for (const bool reduces : {true, false})
    run_ranks(20, reduces, [&](Collective& collective, MailCohort& cohort) {
      for (const Round& round : rounds) {
        const bool alike = exchange_texts(collective, round.reports);
        if (collective.rank() != 0) continue;
        EXPECT_EQ(alike, round.alike) << "round " << &round - rounds.data();
        EXPECT_EQ(std::exchange(cohort.operations, ""), reduces ? round.operations : "g");
      }
    });
}

TEST(Collective, AFewRanksOnlyGather) {
  run_ranks(4, true, [](Collective& collective, MailCohort& cohort) {
    for (int round = 0; round < 3; ++round) exchange_texts(collective, all_say(10));
    EXPECT_EQ(cohort.operations, collective.rank() == 0 ? "ggg" : "");
  });
}

TEST(Collective, ErrorsAndStrayCallsShowThroughAReduction) {
  run_ranks(20, true, [](Collective& collective, MailCohort& /*cohort*/) {
    const auto outcome = [&](bool fails, Call call) -> std::string {
      exchange_texts(collective, all_say(0));
      try {
        const auto report = [&] {
          if (fails) fail(ErrorCode::out_of_bounds, "a mistake");
          return ByteView();
        };
        collective.exchange(call, report, [](Reports /*reports*/) { return ByteView(); });
      } catch (const Error& error) {
        return error.what();
      }
      return "none";
    };
    const int rank = collective.rank();
    EXPECT_EQ(outcome(rank == 13, {}), "on rank 13: a mistake");
    EXPECT_EQ(outcome(rank != 0, {}), "on rank 1: a mistake");
    EXPECT_EQ(outcome(rank == 0, {}), "on rank 0: a mistake");
    EXPECT_THAT(outcome(false, {rank == 0 ? Call::close : Call::end_step}),
                testing::HasSubstr("different calls"));
  });
}

TEST(Collective, AnEarlyRank0DoesNotSleepOnceForEachMessage) {
  constexpr int ranks = 100;
  std::set<long> sleeps_so_far;
  run_ranks(ranks, false, [&](Collective& collective, MailCohort& cohort) {
    exchange_texts(collective, all_say(0));  // Now all threads run.
    if (collective.rank() == 0) {
      cohort.deaf_until = Clock::now() + 200ms;
      cohort.on_message = [&] {
        rusage usage{};
        EXPECT_EQ(getrusage(RUSAGE_THREAD, &usage), 0);
        sleeps_so_far.insert(usage.ru_nvcsw);
      };
    }
    exchange_texts(collective, all_say(0));
  });
  // A rank that the machine keeps waiting can cost any number of sleeps, but only in one place.
  EXPECT_LT(sleeps_so_far.size(), ranks / 2);
}

}  // namespace
}  // namespace sluice::control
