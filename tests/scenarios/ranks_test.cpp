// What several ranks make of a step together.
#include "tests/scenarios/fixture.hpp"

namespace sluice::test {
namespace {

class Ranks : public Streams {
 protected:
  // Three writer ranks, and two reader ranks that must get exactly one step.
  void one_step(const std::function<void(Writer&, int rank)>& write,
                const std::function<void(Reader&)>& read) {
    const RankMain writing = [&](int rank, const std::shared_ptr<Cohort>& cohort) {
      Writer writer(name(), options, cohort);
      writer.begin_step();
      write(writer, rank);
      writer.end_step();
      writer.close();
    };
    const RankMain reading = [&](int, const std::shared_ptr<Cohort>& cohort) {
      Reader reader(name(), options, cohort);
      ASSERT_EQ(reader.begin_step(), StepStatus::ok);
      read(reader);
      reader.end_step();
      EXPECT_EQ(reader.begin_step(), StepStatus::end_of_stream);
      reader.close();
    };
    run({{3, writing}, {2, reading}});
  }
};

TEST_F(Ranks, BlocksAreNumberedByRankAndThenByPut) {
  one_step(
      [](Writer& writer, int rank) {
        if (rank == 1) return;
        for (const int number : {10 * rank, 10 * rank + 1}) {
          writer.allocate<int>("field", {1}, {{0}, {1}})[0] = number;
          writer.put_value("number", number);
        }
      },
      [](Reader& reader) {
        EXPECT_EQ(reader.writer_ranks(), 3);
        const std::vector<int> numbers{0, 1, 20, 21};
        ASSERT_EQ(reader.variable("field").blocks.size(), numbers.size());
        for (std::size_t block = 0; block < numbers.size(); ++block) {
          EXPECT_EQ(reader.variable("field").blocks[block].writer_rank, numbers[block] / 10);
          EXPECT_EQ(reader.view<int>("field", block)[0], numbers[block]);
          EXPECT_EQ(reader.value<int>("number", block), numbers[block]);
        }
        EXPECT_EQ(reader.value<int>("number"), 1);
        int last = 0;
        reader.get<int>("field", {{0}, {1}}, {&last, 1});
        reader.wait();
        EXPECT_EQ(last, 21);
      });
}

TEST_F(Ranks, AnyRankMaySetAnAttributeAndTheLowestWins) {
  one_step(
      [](Writer& writer, int rank) {
        if (rank > 0) writer.set_attribute("contested", rank);
        if (rank == 2) writer.set_attribute("last", rank);
      },
      [](Reader& reader) {
        EXPECT_EQ(reader.attribute<int>("contested"), 1);
        EXPECT_EQ(reader.attribute<int>("last"), 2);
      });
}

TEST_F(Ranks, ThatDisagreeOnAVariableAllFailAndGoOn) {
  one_step(
      [](Writer& writer, int rank) {
        writer.allocate<int>("shape", {rank == 2 ? 4U : 3U}, {{0}, {1}});
        EXPECT_FAILS(invalid_argument, "shape", writer.end_step());
        writer.begin_step();
        rank == 1 ? writer.put_value("type", 1.0) : writer.put_value("type", 1);
        EXPECT_FAILS(type_mismatch, "type", writer.end_step());
        writer.begin_step();
        writer.put_value("agreed", rank);
      },
      [](Reader& reader) {
        EXPECT_EQ(reader.variables().size(), 1);
        EXPECT_EQ(reader.value<int>("agreed", 2), 2);
      });
}

TEST_F(Ranks, ThatMakeDifferentCallsAllFail) {
  options.set("RendezvousReaderCount", "0");
  const RankMain write = [&](int rank, const std::shared_ptr<Cohort>& cohort) {
    Writer writer(name(), options, cohort);
    writer.begin_step();
    if (rank == 1) writer.cancel_step();
    EXPECT_FAILS(cohort, "close", rank == 1 ? writer.close() : void(writer.end_step()));
  };
  run({{3, write}});
}

TEST_F(Ranks, ThatEndTwoStreamsStepsInDifferentOrdersAllFail) {
  options.set("RendezvousReaderCount", "0");
  const RankMain write = [&](int rank, const std::shared_ptr<Cohort>& cohort) {
    std::array writers{Writer(name("a"), options, cohort), Writer(name("b"), options, cohort)};
    // Their reports differ in size, which must not set the ranks' messages apart.
    const auto step = [&](int which) {
      writers.at(which).begin_step();
      writers.at(which).put_value("text", std::string(which == 0 ? 1 : 1000, 'x'));
      writers.at(which).end_step();
    };
    for (const int which : {0, 1, 0, 0, 1, 1}) step(which);
    EXPECT_FAILS(cohort, "different streams", step(rank % 2));
    EXPECT_FAILS(cohort, "different streams", step(1 - rank % 2));
  };
  run({{3, write}});
}

TEST_F(Ranks, ThatOpenDifferentNamesAllFail) {
  const RankMain open = [&](int rank, const std::shared_ptr<Cohort>& cohort) {
    EXPECT_FAILS(cohort, "another stream", Writer(name(rank == 1 ? "a" : "b"), options, cohort));
  };
  run({{3, open}});
}

TEST_F(Ranks, AllDiscardAStepThatOneHasSpoiled) {
  one_step(
      [](Writer& writer, int rank) {
        writer.put_value("lost", rank);
        if (rank == 1) writer.spoil_step({ErrorCode::out_of_bounds, "a refused block"});
        EXPECT_FAILS(out_of_bounds, "a refused block", writer.end_step());
        writer.begin_step();
      },
      [](Reader& reader) { EXPECT_TRUE(reader.variables().empty()); });
}

TEST_F(Ranks, ThatDisagreeOnLongDoubleAllFail) {
  one_step(
      [](Writer& writer, int rank) {
        Type type = type_of<long double>;
        if (rank == 1) type.long_double_digits = 106;
        writer.allocate(
            {.name = "wide", .kind = Kind::local_array, .type = type, .count = Dims{1}});
        EXPECT_FAILS(type_mismatch, "106-bit", writer.end_step());
        writer.begin_step();
      },
      [](Reader& reader) { EXPECT_TRUE(reader.variables().empty()); });
}

TEST_F(Ranks, OneRanksBadOptionStopsThemAll) {
  const RankMain open = [&](int rank, const std::shared_ptr<Cohort>& cohort) {
    Options own = options;
    if (rank == 2) own.set("QueueLimit", "many");
    EXPECT_FAILS(invalid_option, "many", Writer(name(), own, cohort));
    EXPECT_FAILS(invalid_option, "many", Reader(name(), own, cohort));
  };
  run({{3, open}});
}

}  // namespace
}  // namespace sluice::test
