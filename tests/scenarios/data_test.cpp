// What a step can carry.
#include <numeric>

#include "tests/scenarios/fixture.hpp"

namespace sluice::test {
namespace {

struct Particle {
  double position;
  std::int32_t id;
  std::int32_t charge;

  explicit Particle(std::int32_t number = 0) : position(number / 2.0), id(number), charge(-id) {}
  bool operator==(const Particle&) const = default;
};

class Data : public OnEachPlane<Pair> {
 protected:
  template <class T>
  void carry(Element element) {
    const std::vector<T> all{T(1), T(2), T(3), T(4), T(5), T(6)};
    writer->put<T>("array", {2, 3}, {{0, 0}, {2, 3}}, all);
    writer->put_value("value", all[4]);
    writer->set_attribute("list", all);
    deliver();
    EXPECT_TRUE((reader->variable("array").type == Type{element, sizeof(T)}) &&
                (fetch<T>("array", {{0, 1}, {2, 1}}) == std::vector{all[1], all[4]}) &&
                viewed<T>("array", 0) == all && reader->value<T>("value") == all[4] &&
                reader->attribute<std::vector<T>>("list") == all)
        << to_string(type_of<T>);
    next_step();
  }

  std::vector<std::string> names() {
    std::vector<std::string> all;
    for (const Variable& variable : reader->variables()) all.push_back(variable.name);
    return all;
  }
};

using Ints = std::vector<int>;
using Names = std::vector<std::string>;

TEST_P(Data, EveryElementTypeUnderOneName) {
  carry<char>(Element::character);
  carry<std::int8_t>(Element::int8);
  carry<std::int16_t>(Element::int16);
  carry<std::int32_t>(Element::int32);
  carry<std::int64_t>(Element::int64);
  carry<std::uint8_t>(Element::uint8);
  carry<std::uint16_t>(Element::uint16);
  carry<std::uint32_t>(Element::uint32);
  carry<std::uint64_t>(Element::uint64);
  carry<float>(Element::float32);
  carry<double>(Element::float64);
  carry<long double>(Element::long_double);
  carry<std::complex<float>>(Element::complex64);
  carry<std::complex<double>>(Element::complex128);
  carry<std::complex<long double>>(Element::complex_long_double);
  carry<Particle>(Element::opaque);
}

TEST_P(Data, ArraysOfZeroToSixtyFourDimensions) {
  for (const std::size_t dimensions : {0, 1, 2, 7, 64}) {
    Dims shape(dimensions, 1);
    for (std::size_t axis = 0; axis < dimensions; axis += 1 + dimensions / 8) shape[axis] = 3;
    const Box all{Dims(dimensions, 0), shape};
    put_pattern("field", shape, all);
    deliver();
    expect_pattern("field", all);
    if (dimensions > 0) expect_pattern("field", slab(shape, 1, 2, dimensions - 1));
    next_step();
  }
}

TEST_P(Data, ABlockFarOutInAHugeShape) {
  const Dims shape{1ULL << 40, 1ULL << 20};
  put_pattern("field", shape, {{shape[0] - 4, shape[1] - 5}, {4, 5}});
  deliver();
  expect_pattern("field", {{shape[0] - 3, shape[1] - 2}, {3, 2}});
}

TEST_P(Data, EmptyStepsBlocksAndBoxes) {
  deliver();
  EXPECT_TRUE(reader->variables().empty());
  next_step();
  put_pattern("nothing", {0, 5}, {{0, 0}, {0, 5}});
  put_pattern("field", {4}, {{0}, {4}});
  put_pattern("field", {4}, {{4}, {0}});
  deliver();
  EXPECT_TRUE(fetch<Word>("nothing", {{0, 0}, {0, 5}}).empty());
  EXPECT_TRUE(fetch<Word>("field", {{4}, {0}}).empty());
  EXPECT_TRUE(viewed<Word>("field", 1).empty());
  expect_pattern("field", {{0}, {4}});
}

TEST_P(Data, VariablesComeAndGo) {
  std::uint64_t version = reader->variables_version();
  Names previous;
  for (const Names& present : {Names{"a", "b"}, {"a", "b"}, {"b"}, {}, {"a", "c"}, {"a", "b"}}) {
    for (const auto& variable : Names(present.rbegin(), present.rend()))
      put_pattern(variable, {5}, {{0}, {5}});
    deliver();
    EXPECT_EQ(names(), present);
    EXPECT_EQ(reader->find_variable("never"), nullptr);
    EXPECT_EQ(std::exchange(version, reader->variables_version()) == reader->variables_version(),
              std::exchange(previous, present) == present);
    for (const std::string& variable : present) expect_pattern(variable, {{1}, {3}});
    next_step();
  }
}

TEST_P(Data, WhereBlocksOverlapTheLastWins) {
  constexpr std::uint64_t size = 1 << 20;  // Several reads are in flight at once.
  writer->put<int>("field", {size}, {{0}, {size}}, Ints(size, 1));
  writer->put<int>("field", {size}, {{size - 4}, {3}}, Ints(3, 2));
  writer->put<int>("field", {size}, {{size - 3}, {1}}, Ints(1, 3));
  deliver();
  const Ints all = fetch<int>("field", {{0}, {size}});
  EXPECT_EQ(Ints(all.end() - 5, all.end()), (Ints{1, 2, 3, 2, 1}));
}

TEST_P(Data, LocalArraysKeepTheirBlocks) {
  writer->put_local<int>("cells", {2, 2}, Ints{1, 2, 3, 4});
  std::ranges::fill(writer->allocate_local<int>("cells", {1, 3}), 7);
  deliver();
  const Variable& cells = reader->variable("cells");
  EXPECT_EQ(cells.kind, Kind::local_array);
  ASSERT_EQ(cells.blocks.size(), 2);
  EXPECT_EQ(cells.blocks[1].box, (Box{{0, 0}, {1, 3}}));
  Ints first(4);
  reader->get_block<int>("cells", 0, first);
  Ints column(2);
  reader->get(
      {.name = "cells", .type = type_of<int>, .block = 0, .start = Dims{0, 1}, .count = Dims{2, 1}},
      std::as_writable_bytes(std::span(column)));
  EXPECT_EQ(viewed<int>("cells", 1), (Ints{7, 7, 7}));
  reader->end_step();
  EXPECT_EQ(first, (Ints{1, 2, 3, 4}));
  EXPECT_EQ(column, (Ints{2, 4}));
}

TEST_P(Data, StringsHoldAnyBytes) {
  const std::string odd("a\0\xff\n", 4);
  for (const std::string& text : {std::string(), odd, std::string(3 << 20, 'x'), odd}) {
    writer->put_value(odd, text);
    writer->put_value(odd, "second");
    deliver();
    EXPECT_TRUE(reader->value<std::string>(odd, 0) == text);
    EXPECT_EQ(reader->value<std::string>(odd), "second");
    next_step();
  }
}

TEST_P(Data, PutTakesStridedMemory) {
  Ints padded(16);  // 2 x 2 inside a ring of ghost cells
  std::iota(padded.begin(), padded.end(), 0);
  const Dims shape{2, 2};
  const auto put = [&](std::string_view variable, std::vector<std::int64_t> strides, int first) {
    writer->put({.name = variable,
                 .type = type_of<int>,
                 .shape = shape,
                 .start = Dims{0, 0},
                 .count = shape,
                 .memory = {strides, first * sizeof(int)},
                 .tag = "a tag"},
                std::as_bytes(std::span(padded)));
  };
  put("inner", {16, 4}, 5);
  put("transposed", {4, 16}, 5);
  put("reversed", {-16, -4}, 10);
  put("repeated", {0, 4}, 5);
  deliver();
  EXPECT_EQ(viewed<int>("inner", 0), (Ints{5, 6, 9, 10}));
  EXPECT_EQ(viewed<int>("transposed", 0), (Ints{5, 9, 6, 10}));
  EXPECT_EQ(viewed<int>("reversed", 0), (Ints{10, 9, 6, 5}));
  EXPECT_EQ(viewed<int>("repeated", 0), (Ints{5, 6, 5, 6}));
  EXPECT_EQ(reader->variable("inner").tag, "a tag");
}

TEST_P(Data, AllowedGapsStayUntouched) {
  writer->put<int>("field", {6}, {{1}, {1}}, Ints{1});
  writer->put<int>("field", {6}, {{3}, {2}}, Ints{3, 4});
  deliver();
  Ints all(6, -1);
  reader->get({.name = "field",
               .type = type_of<int>,
               .start = Dims{0},
               .count = Dims{6},
               .allow_gaps = true},
              std::as_writable_bytes(std::span(all)));
  reader->wait();
  EXPECT_EQ(all, (Ints{-1, 1, -1, 3, 4, -1}));
}

TEST_P(Data, PutCopiesAndGetOnlyQueues) {
  Ints data{1, 2};
  writer->put<int>("field", {2}, {{0}, {2}}, data);
  data = {0, 0};
  deliver();
  reader->get<int>("field", {{0}, {2}}, data);
  EXPECT_EQ(data, (Ints{0, 0}));
  reader->end_step();
  EXPECT_EQ(data, (Ints{1, 2}));
}

TEST_P(Data, SpansAndViewsDoNotMove) {
  std::vector<std::span<Word>> spans;
  for (std::uint64_t size = 1; size < 1'000'000; size *= 7)
    spans.push_back(writer->allocate_local<Word>("cells", {size}));
  for (const std::span<Word> span : spans) {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(span.data()) % 64, 0);
    fill_pattern(span.size(), {span.size()}, {{0}, {span.size()}}, span);
  }
  deliver();
  std::vector<std::span<const Word>> views(spans.size());
  for (std::size_t block = 0; block < views.size(); ++block)
    views[block] = reader->view<Word>("cells", block);
  for (const std::span<const Word> view : views)
    verify_pattern(view.size(), {view.size()}, {{0}, {view.size()}}, view);
}

TEST_P(Data, ThousandsOfVariablesNamedAnewInEachStep) {
  for (int step = 0; step < 4; ++step) {
    Ints all(2000);
    std::iota(all.begin(), all.end(), 10'000 * step);
    for (const int& number : all)
      writer->put<int>(std::to_string(number), {1}, {{0}, {1}}, {&number, 1});
    deliver();
    Ints got(all.size());
    for (std::size_t i = 0; i < all.size(); ++i)
      reader->get<int>(std::to_string(all[i]), {{0}, {1}}, {&got[i], 1});
    EXPECT_EQ(reader->variables().size(), all.size());
    next_step();
    EXPECT_EQ(got, all);
  }
}

TEST_P(Data, ACancelledStepLeavesNoTrace) {
  put_pattern("cancelled", {3}, {{0}, {3}});
  writer->cancel_step();
  writer->begin_step();
  put_pattern("field", {3}, {{0}, {3}});
  deliver();
  EXPECT_EQ(reader->step(), 0);
  EXPECT_EQ(names(), Names{"field"});
}

ON_EACH_PLANE(Data);

using Attributes = Pair;

TEST_F(Attributes, HoldValuesStringsAndLists) {
  writer->set_attribute("value", 2.5);
  writer->set_attribute("text", "kelvin");
  writer->set_attribute("texts", Names{"x", "", "z"});
  writer->set_attribute("empty", Ints{});
  deliver();
  EXPECT_EQ(reader->attribute<double>("value"), 2.5);
  EXPECT_EQ(reader->attribute<std::vector<double>>("value"), std::vector{2.5});
  EXPECT_EQ(reader->attribute<std::string>("text"), "kelvin");
  EXPECT_EQ(reader->attribute<Names>("texts"), (Names{"x", "", "z"}));
  EXPECT_EQ(reader->attribute<Ints>("empty"), Ints{});
  ASSERT_EQ(reader->attributes().size(), 4);
  EXPECT_TRUE(reader->attributes().front().is_list);
  EXPECT_FALSE(reader->attributes().back().is_list);
}

TEST_F(Attributes, AreSeenAsTheyStoodAtTheStepInHand) {
  writer->set_attribute("kept", 1);
  writer->set_attribute("changed", 1);
  writer->set_attribute("removed", 1);
  writer->end_step();
  writer->set_attribute("changed", 2);
  writer->remove_attribute("removed");
  writer->begin_step();
  deliver();
  EXPECT_EQ(reader->attribute<int>("changed"), 1);
  EXPECT_EQ(reader->attribute<int>("removed"), 1);
  const std::uint64_t first_version = reader->attributes_version();
  const std::byte* decoded_once = reader->find_attribute("kept")->data.data();
  next_step();
  deliver();
  EXPECT_EQ(reader->attribute<int>("kept"), 1);
  EXPECT_EQ(reader->find_attribute("kept")->data.data(), decoded_once);
  EXPECT_EQ(reader->attribute<int>("changed"), 2);
  EXPECT_EQ(reader->find_attribute("removed"), nullptr);
  const std::uint64_t second_version = reader->attributes_version();
  EXPECT_NE(second_version, first_version);
  next_step();
  deliver();
  EXPECT_EQ(reader->attributes_version(), second_version);
}

}  // namespace
}  // namespace sluice::test
