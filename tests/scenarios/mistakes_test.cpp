// Each mistake in a call is a clear error, does nothing, and leaves the stream usable.
#include "tests/scenarios/fixture.hpp"

namespace sluice::test {
namespace {

class Mistakes : public Pair {
 protected:
  void SetUp() override {
    Pair::SetUp();
    put_pattern("field", shape, left);
  }

  // Every test ends with the first step in the reader's hand.
  void TearDown() override {
    expect_pattern("field", left);
    next_step();
    put_pattern("field", shape, all);
    deliver();
    EXPECT_EQ(reader->step(), 1);
    expect_pattern("field", all);
    reader->end_step();
    writer->close();
    EXPECT_EQ(reader->begin_step(), StepStatus::end_of_stream);
  }

  void expect_no_trace() {
    deliver();
    ASSERT_EQ(reader->variables().size(), 1);
    EXPECT_EQ(reader->variable("field").blocks.size(), 1);
    EXPECT_TRUE(reader->attributes().empty());
  }

  std::span<Word> words(std::size_t count) { return std::span(buffer).first(count); }
  std::span<std::byte> bytes(std::size_t count) { return std::as_writable_bytes(words(count)); }

  static constexpr std::uint64_t huge = ~std::uint64_t{0};
  const Dims shape{4, 6};
  const Box all{{0, 0}, shape};
  const Box left{{0, 0}, {4, 3}};
  std::vector<Word> buffer = std::vector<Word>(100, poison);
};

TEST_F(Mistakes, PutOutsideTheShape) {
  EXPECT_FAILS(out_of_bounds, "field",
               writer->put<Word>("field", shape, {{0, 4}, {4, 3}}, words(12)));
  EXPECT_FAILS(out_of_bounds, "field", writer->allocate<Word>("field", shape, {{huge, 0}, {2, 1}}));
  EXPECT_FAILS(invalid_argument, "other", writer->allocate<Word>("other", shape, {{0}, {4}}));
  EXPECT_FAILS(invalid_argument, "other", writer->allocate<Word>("other", shape, {{0}, {4, 1}}));
  expect_no_trace();
}

TEST_F(Mistakes, PutFromTheWrongBuffer) {
  EXPECT_FAILS(size_mismatch, "other", writer->put<Word>("other", shape, left, words(11)));
  EXPECT_FAILS(size_mismatch, "other", writer->put_local<Word>("other", {12}, words(13)));
  for (const std::int64_t stride : {std::int64_t{16}, std::int64_t{-8}, INT64_MAX, INT64_MIN})
    EXPECT_FAILS(size_mismatch, "other",
                 writer->put({.name = "other",
                              .kind = Kind::local_array,
                              .type = type_of<Word>,
                              .count = Dims{3},
                              .memory = {.strides = {&stride, 1}}},
                             bytes(3)));
  expect_no_trace();
}

TEST_F(Mistakes, PutThatContradictsAnEarlierOne) {
  EXPECT_FAILS(type_mismatch, "float32", writer->allocate<float>("field", shape, left));
  EXPECT_FAILS(invalid_argument, "field", writer->allocate<Word>("field", {5, 6}, left));
  EXPECT_FAILS(type_mismatch, "field", writer->allocate_local<Word>("field", {4, 3}));
  expect_no_trace();
}

TEST_F(Mistakes, PutOfNonsense) {
  EXPECT_FAILS(invalid_argument, "name", writer->put_value("", 1));
  EXPECT_FAILS(invalid_argument, "other",
               writer->put({.name = "other", .kind = Kind::value, .type = {Element::float64, 16}},
                           bytes(2)));
  EXPECT_FAILS(invalid_argument, "other",
               writer->allocate({.name = "other", .kind = Kind::value, .type = type_of<int>}));
  EXPECT_FAILS(limit_exceeded, "64", writer->allocate_local<Word>("other", {huge / 2, 4}));
  EXPECT_FAILS(limit_exceeded, "64", writer->allocate_local<Word>("other", {huge / 2}));
  expect_no_trace();
}

TEST_F(Mistakes, GetOfAnUnknownName) {
  deliver();
  EXPECT_FAILS(not_found, "feild", reader->variable("feild"));
  EXPECT_FAILS(not_found, "heat", reader->get<Word>("feild", left, words(12)));
  EXPECT_FAILS(not_found, "feild", reader->value<int>("feild"));
  EXPECT_FAILS(not_found, "units", reader->attribute<int>("units"));
  EXPECT_FAILS(not_found, "block", reader->get_block<Word>("field", 1, words(12)));
  EXPECT_FAILS(not_found, "block", reader->view<Word>("field", 1));
}

TEST_F(Mistakes, GetOfTheWrongTypeOrKind) {
  writer->put_value("time", 0.5);
  writer->put_local<Word>("cells", {3}, words(3));
  writer->set_attribute("list", std::vector{1, 2});
  deliver();
  std::vector<double> doubles(12);
  EXPECT_FAILS(type_mismatch, "uint64", reader->get<double>("field", left, doubles));
  EXPECT_FAILS(type_mismatch, "int64", reader->view<std::int64_t>("field", 0));
  EXPECT_FAILS(type_mismatch, "float64", reader->value<float>("time"));
  EXPECT_FAILS(type_mismatch, "string", reader->value<std::string>("time"));
  EXPECT_FAILS(type_mismatch, "global array", reader->value<Word>("field"));
  EXPECT_FAILS(type_mismatch, "int32", reader->attribute<std::vector<float>>("list"));
  EXPECT_FAILS(type_mismatch, "list", reader->attribute<int>("list"));
  EXPECT_FAILS(type_mismatch, "local array", reader->get<Word>("cells", {{0}, {3}}, words(3)));
}

TEST_F(Mistakes, GetOutsideTheShape) {
  deliver();
  EXPECT_FAILS(out_of_bounds, "field", reader->get<Word>("field", {{1, 0}, {4, 3}}, words(12)));
  EXPECT_FAILS(out_of_bounds, "field", reader->get<Word>("field", {{huge, 0}, {2, 1}}, words(2)));
  EXPECT_FAILS(invalid_argument, "dimension", reader->get<Word>("field", {{0}, {4}}, words(4)));
  const auto get_every = [&](const Dims& every) {
    reader->get({.name = "field",
                 .type = type_of<Word>,
                 .start = all.start,
                 .count = Dims{3, 1},
                 .every = every},
                bytes(3));
  };
  EXPECT_FAILS(out_of_bounds, "field", get_every({2, 1}));
  EXPECT_FAILS(out_of_bounds, "field", get_every({1ULL << 63, 1}));
  EXPECT_FAILS(invalid_argument, "every", get_every({0, 1}));
}

TEST_F(Mistakes, GetOfABoxThatTheBlocksCoverOnlyByVolume) {
  put_pattern("field", shape, left);
  deliver();
  EXPECT_FAILS(not_covered, "field", reader->get<Word>("field", all, words(24)));
  reader->wait();
  EXPECT_EQ(buffer, std::vector<Word>(100, poison));
}

TEST_F(Mistakes, GetIntoTheWrongBufferSparesTheQueuedGets) {
  deliver();
  std::vector<Word> good(12);
  reader->get<Word>("field", left, good);
  EXPECT_FAILS(size_mismatch, "field", reader->get<Word>("field", left, words(11)));
  EXPECT_FAILS(size_mismatch, "field", reader->get_block<Word>("field", 0, words(13)));
  reader->wait();
  verify_pattern(0, shape, left, good);
  EXPECT_EQ(buffer, std::vector<Word>(100, poison));
}

TEST_F(Mistakes, CallsOutOfOrder) {
  EXPECT_FAILS(invalid_state, "begin_step", writer->begin_step());
  EXPECT_FAILS(invalid_state, "close", writer->close());
  EXPECT_FAILS(invalid_state, "begin_step", reader->end_step());
  EXPECT_FAILS(invalid_state, "begin_step", reader->get<Word>("field", left, words(12)));
  EXPECT_FAILS(invalid_state, "begin_step", reader->variable("field"));
  deliver();
  EXPECT_FAILS(invalid_state, "begin_step", writer->end_step());
  EXPECT_FAILS(invalid_state, "begin_step", writer->put_value("time", 1));
  EXPECT_FAILS(invalid_state, "end_step", reader->begin_step());
}

using Ending = Pair;

TEST_F(Ending, CloseAndTheEndCanBeRepeated) {
  writer->cancel_step();
  EXPECT_EQ(reader->begin_step(std::chrono::seconds(0)), StepStatus::not_ready);
  for (int time = 0; time < 2; ++time) {
    writer->close();
    EXPECT_EQ(reader->begin_step(), StepStatus::end_of_stream);
  }
  reader->close();
  reader->close();
  EXPECT_FAILS(invalid_state, "closed", writer->begin_step());
  EXPECT_FAILS(invalid_state, "closed", reader->begin_step());
}

TEST_F(Ending, AnExceptionThatSkipsCloseIsNoCleanEnd) {
  const auto simulate = [](Writer moved) {
    moved.put_value("time", 1);
    throw std::domain_error("the solver diverged");
  };
  EXPECT_THROW(simulate(std::move(*writer)), std::domain_error);
  EXPECT_FAILS(invalid_state, "moved", writer->begin_step());
  EXPECT_FAILS(peer_lost, "heat", reader->begin_step());
  EXPECT_FAILS(peer_lost, "heat", reader->begin_step());
  reader->close();
}

class Breaking : public Pair {
 protected:
  Breaking() { options.set("DataTransport", "sockets"); }
};

TEST_F(Breaking, AValuesBytesOutliveAFailedTransfer) {
  const std::string text(1000, 'x');
  const Box box{{0}, {8}};
  writer->put_value("text", text);
  put_pattern("field", box.count, box);
  deliver();
  const std::span<const std::byte> bytes = reader->value("text", string_type, 0);
  writer.reset();
  EXPECT_FAILS(peer_lost, "heat", fetch<Word>("field", box));
  EXPECT_EQ(std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()), text);
}

}  // namespace
}  // namespace sluice::test
