// From puts on the writer's ranks to a reader's cache, with messages as plain calls.
#include "stream/model/attribute_table.hpp"
#include "stream/model/record_cache.hpp"
#include "stream/model/step_layout.hpp"
#include "stream/writer/report_builder.hpp"
#include "stream/writer/report_merger.hpp"
#include "tests/support/plain_staging.hpp"
#include "tests/support/unit.hpp"

namespace sluice::test {
namespace {

struct Rank {
  PlainStaging staging;
  stream::StepBuilder builder{staging};
  stream::ReportBuilder reporter;
};

// A writer with one reader, which joins at once.
class Rig final : private control::SessionSender {
 public:
  explicit Rig(std::size_t ranks) : ranks_(ranks), merger_(catalog_, ranks) {
    say([](auto& b) {
      return wire::CreateHello(b, wire::protocol_version, control::add_job(b, {}));
    });
    say([](auto& b) { return wire::CreateJoin(b); });
  }

  template <class Build>
  void say(Build build, control::SessionId session = 1) {
    wire::Builder builder;
    protocol.received(session, wire::finish_message(builder, build(builder)));
  }

  // Returns the bytes that the reader was sent.
  std::uint64_t step(const std::function<void(int rank, Rank&)>& puts, bool dropped = false) {
    std::vector<ByteView> reports;
    for (Rank& rank : ranks_) {
      rank.staging.restart();
      rank.builder.begin();
      puts(static_cast<int>(reports.size()), rank);
      rank.builder.end();
      reports.push_back(rank.reporter.report(rank.builder, std::span<const wire::Chunk>()));
    }
    const control::StepDescription description = merger_.merge(steps_++, reports);
    for (Rank& rank : ranks_) {
      rank.builder.accepted();
      rank.reporter.accepted();
    }
    bytes_ = 0;
    if (dropped) return protocol.drop(description), 0;
    protocol.publish(description);
    say([&](auto& b) { return wire::CreateRelease(b, description.number); });
    return bytes_;
  }

  // Those that the catalog still keeps the numbers of.
  std::size_t dead_records() {
    std::vector<control::RecordId> dead;
    catalog_.take_dead(dead);
    return dead.size();
  }

 private:
  void send(control::SessionId /*session*/, ByteView bytes) override {
    bytes_ += bytes.size();
    const auto& message = wire::verified<wire::Message>(bytes);
    if (const auto* failure = message.body_as_Failure()) last_failure = failure->text()->str();
    if (const auto* news = message.body_as_Records()) {
      records += news->records() == nullptr ? 0 : news->records()->size();
      cache.apply(*news, [this](auto /*id*/) { --records; });
    }
    if (const auto* announce = message.body_as_Announce()) {
      layout.emplace(cache.layout(announce->layout()));
      attributes.select(cache.attributes(announce->attributes()));
    }
  }
  void hang_up(control::SessionId /*session*/) override {}
  std::optional<control::RingTicket> admit(control::SessionId /*session*/) override { return {}; }

  Log log_{"test"};
  control::Catalog catalog_;
  std::deque<Rank> ranks_;
  stream::ReportMerger merger_;
  std::uint64_t steps_ = 0;
  std::uint64_t bytes_ = 0;

 public:
  stream::RecordCache cache;
  std::optional<stream::StepLayout> layout;
  stream::AttributeTable attributes;
  std::uint64_t records = 0;  // that the reader holds
  std::string last_failure;
  control::WriterProtocol protocol{
      {}, {{}, catalog_.make(wire::RecordKind::roster, {}), {}}, catalog_, *this, log_};
};

template <class T>
void put_value(Rank& rank, const std::string& name, T value) {
  rank.builder.put({.name = name, .kind = Kind::value, .type = type_of<T>}, bytes_of(value));
}

Attribute text_attribute(const std::string& name, const std::string& text) {
  return {name, string_type, false, {}, {text}};
}

TEST(Protocol, ASteadyAnnouncementDoesNotGrowWithRanksOrVariables) {
  const auto steady_bytes = [](int ranks, int arrays) {
    Rig rig(ranks);
    const auto puts = [&](int /*number*/, Rank& rank) {
      put_value(rank, "time", 1.5);
      const Dims count{8};
      for (int i = 0; i < arrays; ++i)
        rank.builder.allocate({.name = std::to_string(i),
                               .kind = Kind::local_array,
                               .type = type_of<int>,
                               .count = count});
      rank.reporter.set_attribute(text_attribute("units", "K"));
    };
    const std::uint64_t first = rig.step(puts);
    const std::uint64_t second = rig.step(puts);
    EXPECT_GT(first, second);
    return second;
  };
  EXPECT_EQ(steady_bytes(2, 1), steady_bytes(100, 50));
}

TEST(Protocol, AChangeCostsAboutTheSameAmongAnyNumberOfOthers) {
  const auto bytes_of_a_change = [](int others) {
    Rig rig(2);
    std::uint64_t bytes = 0;
    for (std::uint64_t step = 0; step < 3; ++step)
      bytes = rig.step([&](int /*number*/, Rank& rank) {
        const auto put = [&](const std::string& name, std::uint64_t length) {
          rank.builder.allocate({.name = name,
                                 .kind = Kind::local_array,
                                 .type = type_of<int>,
                                 .count = {&length, 1}});
        };
        for (int i = 0; i < others; ++i) {
          put(std::to_string(i), 8);
          if (step == 0) rank.reporter.set_attribute(text_attribute(std::to_string(i), "K"));
        }
        put("particles", 100 + step);
        rank.reporter.set_attribute(text_attribute("step " + std::to_string(step), "K"));
      });
    EXPECT_EQ(rig.attributes.all().size(), others + 3);
    EXPECT_EQ(rig.layout->variable("particles").block(1).count(0), 102);
    return bytes;
  };
  EXPECT_LT(bytes_of_a_change(20'000), 3 * bytes_of_a_change(100));
}

TEST(RecordSet, AgreesWithAMap) {
  for_all([] {
    control::Catalog catalog;
    stream::RecordSetBuilder builder(catalog, wire::RecordKind::attribute_set,
                                     wire::RecordKind::attribute);
    std::map<std::string, std::uint64_t> model;
    stream::RecordPtr before;
    for (int round = 0; round < 3; ++round) {
      std::set<std::string> changed;
      // Each name once, so that no change is undone.
      for (std::uint64_t i = pick(0, 9), end = pick(0, 120); i < end; ++i) {
        const std::string name = std::to_string(i);
        const std::uint64_t value = (i * 7919 + end) % 3;
        if (value != (model.contains(name) ? model[name] : 0)) changed.insert(name);
        value == 0 ? builder.erase(name) : builder.assign(name, bytes_of(value));
        value == 0 ? void(model.erase(name)) : void(model[name] = value);
      }
      const stream::RecordSet set(builder.root().get());
      const std::vector<std::string> names = set.changed_since(stream::RecordSet(before.get()));
      ENSURE(std::ranges::is_permutation(names, changed) && set.size() == model.size());
      for (const auto& [name, value] : model)
        ENSURE(set.find(name) != nullptr && load<std::uint64_t>((*set.find(name))->body) == value);
      ENSURE(set.find("absent") == nullptr);
      before = builder.root();
    }
  });
}

TEST(Protocol, BothSidesForgetLayoutsThatNoStepUses) {
  Rig rig(3);
  for (int i = 0; i < 100; ++i)
    rig.step([&](int /*number*/, Rank& rank) {
      put_value(rank, "data/" + std::to_string(i), i);
      rank.reporter.remove_attribute(std::to_string(i - 1));
      rank.reporter.set_attribute(text_attribute(std::to_string(i), ""));
    });
  EXPECT_LE(rig.records, 8);
  EXPECT_EQ(rig.layout->variables()[0].name, "data/99");
}

TEST(Protocol, DroppedStepsLeaveNothingBehind) {
  Rig rig(1);
  for (int i = 0; i < 100; ++i)
    rig.step([&](int /*number*/, Rank& rank) { put_value(rank, std::to_string(i), i); },
             /*dropped=*/true);
  EXPECT_EQ(rig.dead_records(), 0);
}

TEST(Protocol, ADroppedStepsAttributesAndLayoutSurvive) {
  Rig rig(2);
  rig.step(
      [](int number, Rank& rank) {
        put_value(rank, "x", 1);
        rank.reporter.set_attribute(text_attribute("who", "rank " + std::to_string(number)));
      },
      /*dropped=*/true);
  rig.step([](int /*number*/, Rank& rank) { put_value(rank, "x", 2); });
  EXPECT_EQ(rig.attributes.all().at(0).strings.at(0), "rank 0");
  EXPECT_EQ(rig.layout->variable("x").block_count(), 2);
}

TEST(Protocol, ALayoutFollowsEveryKindOfChange) {
  for_all([] {
    Rig rig(1);
    std::vector<std::string> names;
    for (int step = 0; step < 8; ++step) {
      names.resize(pick(0, names.size()));
      for (std::uint64_t more = pick(0, 3); more > 0; --more)
        names.push_back(std::to_string(pick(0, 4)));
      rig.step([&](int /*number*/, Rank& rank) {
        for (const std::string& name : names) put_value(rank, name, 0);
      });
      std::size_t blocks = 0;
      for (const Variable& variable : rig.layout->variables()) {
        ENSURE(!variable.blocks.empty() &&
               std::ssize(variable.blocks) == std::ranges::count(names, variable.name));
        blocks += variable.blocks.size();
      }
      ENSURE(blocks == names.size());
    }
  });
}

TEST(Protocol, RanksThatDisagreeSpoilOnlyThatStep) {
  Rig rig(2);
  EXPECT_TRUE(fails_with(ErrorCode::type_mismatch,
                         "int32 on rank 0, but a value of float64 on rank 1", [&] {
                           rig.step([](int number, Rank& rank) {
                             number == 0 ? put_value(rank, "x", 1) : put_value(rank, "x", 1.0);
                           });
                         }));
  rig.step([](int /*number*/, Rank& rank) { put_value(rank, "x", 1.0); });
  EXPECT_EQ(rig.layout->variable("x").signature().type, type_of<double>);
}

TEST(Protocol, RefusesWhatAReaderCannotMean) {
  Rig rig(1);
  EXPECT_TRUE(fails_with(ErrorCode::protocol, "released a step",
                         [&] { rig.say([](auto& b) { return wire::CreateRelease(b, 7); }); }));
  EXPECT_TRUE(fails_with(ErrorCode::protocol, "no hello",
                         [&] { rig.say([](auto& b) { return wire::CreateJoin(b); }, 2); }));
  EXPECT_TRUE(fails_with(ErrorCode::protocol, "malformed",
                         [&] { rig.protocol.received(1, Bytes(64, std::byte{0xff})); }));
}

TEST(Protocol, TellsAnotherVersionWhatIsWrong) {
  Rig rig(1);
  rig.say([](auto& b) { return wire::CreateHello(b, 99, control::add_job(b, {})); }, 2);
  EXPECT_THAT(rig.last_failure, testing::HasSubstr("version 2, and this side 99"));
}

}  // namespace
}  // namespace sluice::test
