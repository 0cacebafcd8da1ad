// Puts, plans and reads, with no process or plane between them, against a naive model.
#include "stream/plan/planner.hpp"

#include <numeric>
#include <set>

#include "stream/transfer/read_batch.hpp"
#include "stream/writer/step_builder.hpp"
#include "stream/writer/variable_merger.hpp"
#include "tests/support/unit.hpp"

namespace sluice::test {
namespace {

using Cell = std::uint32_t;
constexpr Cell untouched = 0xdeadbeef;

void for_each_index(const Dims& count, const std::function<void(const Dims&)>& visit) {
  Dims index(count.size());
  for (std::uint64_t left = volume(count); left > 0; --left) {
    visit(index);
    for (std::size_t axis = index.size(); axis-- > 0 && ++index[axis] == count[axis];)
      index[axis] = 0;
  }
}

// A buffer whose axes are in any order, with padding, and some of them reversed.
struct Memory {
  explicit Memory(const Dims& count, bool dense) : strides(count.size()) {
    std::vector<std::size_t> order(count.size());
    std::iota(order.rbegin(), order.rend(), 0);
    for (std::size_t i = 1; i < order.size() && !dense; ++i) std::swap(order[i], order[pick(0, i)]);
    std::int64_t stride = sizeof(Cell);
    for (const std::size_t axis : order) {
      const bool reversed = !dense && count[axis] > 0 && one_in(4);
      strides[axis] = reversed ? -stride : stride;
      offset += reversed ? (count[axis] - 1) * stride : 0;
      stride *= std::int64_t(count[axis] + (dense ? 0 : pick(0, 1)));
    }
    cells.assign(stride / sizeof(Cell), untouched);
    if (!dense && !count.empty()) layout = {strides, offset};
  }

  Cell& at(const Dims& index) {
    std::uint64_t byte = offset;
    for (std::size_t axis = 0; axis < index.size(); ++axis) byte += index[axis] * strides[axis];
    return cells.at(byte / sizeof(Cell));
  }
  std::span<std::byte> bytes() { return std::as_writable_bytes(std::span(cells)); }

  std::vector<std::int64_t> strides;
  std::uint64_t offset = 0;
  std::vector<Cell> cells;
  MemoryLayout layout;
};

// Ranks whose chunks all lie in one region.
class Staged final : private stream::StagingMemory {
 public:
  explicit Staged(std::size_t region_size) { region.reserve(region_size); }

  void add_rank(const std::function<void(stream::StepBuilder&)>& puts) {
    stream::StepBuilder builder(*this);
    builder.begin();
    puts(builder);
    builder.end();
    builder.for_each_change([this](ByteView share) { merger_.take(ranks_, share); });
    ++ranks_;
  }

  [[nodiscard]] stream::StepLayout layout() { return stream::StepLayout(merger_.layout()); }

  stream::Plan plan(const GetRequest& request, std::uint64_t buffer_size) {
    stream::Plan plan;
    stream::Planner().plan(layout().variable(request.name), request, buffer_size, plan);
    return plan;
  }

  struct Traffic {
    std::uint64_t reads = 0;
    std::uint64_t segments = 0;
    std::uint64_t bytes = 0;
  };

  Traffic read(std::span<const stream::StridedCopy> tasks, std::uint64_t merge_below) {
    Traffic traffic;
    stream::RowCursor cursor;
    stream::ReadBatch batch;
    for (cursor.start(tasks); !cursor.done(); ++traffic.reads) {
      batch.fill(cursor, {merge_below});
      for (const sluice_segment& segment : batch.segments()) {
        EXPECT_LE(segment.offset + segment.length, region.size());
        std::memcpy(segment.destination, region.data() + segment.offset, segment.length);
        ++traffic.segments;
        traffic.bytes += segment.length;
      }
      batch.unpack();
    }
    return traffic;
  }

  Bytes region;

 private:
  stream::StagingSpan take(const stream::StagingRequest& request) override {
    const std::uint64_t bytes = request.bytes;
    region.resize(region.size() + bytes);
    return {{0, region.size() - bytes}, region.data() + region.size() - bytes};
  }

  control::Catalog catalog_;
  stream::VariableMerger merger_{catalog_};
  std::size_t ranks_ = 0;
};

std::vector<stream::StridedCopy> tasks_of(const stream::Plan& plan, std::span<std::byte> out) {
  std::vector<stream::StridedCopy> tasks;
  tasks.reserve(plan.pieces.size());
  for (const stream::Piece& piece : plan.pieces)
    tasks.push_back(
        {piece.from, out.data() + piece.to, piece.loops.run, plan.axes_of(piece.loops)});
  return tasks;
}

PutRequest block_of(const Dims& shape, const Box& box) {
  return {
      .name = "a", .type = type_of<Cell>, .shape = shape, .start = box.start, .count = box.count};
}

Box random_box(const Dims& shape, const Dims& every) {
  Box box;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    box.start.push_back(one_in(2) ? 0 : pick(0, shape[axis] - 1));
    const std::uint64_t most = (shape[axis] - box.start[axis] - 1) / every[axis] + 1;
    box.count.push_back(one_in(2) ? most : pick(one_in(8) ? 0 : 1, most));
  }
  return box;
}

TEST(Planner, AgreesWithANaiveModel) {
  int covered = 0;
  int refused = 0;
  for_all([&] {
    Dims shape(pick(0, 4));
    for (std::uint64_t& length : shape) length = pick(1, shape.size() > 2 ? 5 : 24);
    Staged staged(MiB);
    std::map<Dims, Cell> model;
    Cell next = 0;
    for (std::uint64_t ranks = pick(1, 5); ranks > 0; --ranks)
      staged.add_rank([&](stream::StepBuilder& builder) {
        for (std::uint64_t blocks = pick(ranks == 1 ? 1 : 0, 6); blocks > 0; --blocks) {
          const Box box = random_box(shape, Dims(shape.size(), 1));
          Memory source(box.count, one_in(2));
          for_each_index(box.count, [&](const Dims& index) {
            Dims global = index;
            for (std::size_t axis = 0; axis < index.size(); ++axis) global[axis] += box.start[axis];
            model[global] = source.at(index) = next++;
          });
          PutRequest request = block_of(shape, box);
          request.memory = source.layout;
          builder.put(request, source.bytes());
        }
      });

    Dims every(shape.size());
    for (std::uint64_t& step : every) step = one_in(3) ? pick(2, 4) : 1;
    const Box box = random_box(shape, every);
    Memory out(box.count, one_in(2));
    Memory expected = out;
    std::uint64_t present = 0;
    for_each_index(box.count, [&](const Dims& index) {
      Dims global = box.start;
      for (std::size_t axis = 0; axis < index.size(); ++axis)
        global[axis] += index[axis] * every[axis];
      if (model.contains(global)) expected.at(index) = model[global], ++present;
    });
    const GetRequest request{.name = "a",
                             .type = type_of<Cell>,
                             .start = box.start,
                             .count = box.count,
                             .every = every,
                             .memory = out.layout,
                             .allow_gaps = one_in(3)};
    if (present < volume(box.count) && !request.allow_gaps) {
      ++refused;
      ENSURE(fails_with(ErrorCode::not_covered, "no block holds",
                        [&] { staged.plan(request, out.bytes().size()); }));
      return;
    }
    ++covered;
    const stream::Plan plan = staged.plan(request, out.bytes().size());
    std::uint64_t planned = 0;
    for (const stream::Piece& piece : plan.pieces) planned += piece.bytes;
    ENSURE(planned == present * sizeof(Cell));

    for (const stream::StridedCopy& task : tasks_of(plan, out.bytes()))
      stream::copy_strided(task.to, staged.region.data() + task.from, task.run, task.axes);
    ENSURE(out.cells == expected.cells);
    for (const std::uint64_t merge_below : {0, 16, 4096}) {
      std::ranges::fill(out.cells, untouched);
      staged.read(tasks_of(plan, out.bytes()), merge_below);
      ENSURE(out.cells == expected.cells);
    }
  });
  EXPECT_GT(covered, 300);
  EXPECT_GT(refused, 50);
}

TEST(Planner, ReadsNeighboursAsOneAndStillTellsThemApart) {
  for_all([] {
    const Dims shape{1000, pick(1, 3)};
    Staged staged(MiB);
    std::vector<Block> blocks;
    std::uint64_t rows = 0;
    const int ranks = static_cast<int>(pick(1, 3));
    for (int rank = 0; rank < ranks; ++rank)
      staged.add_rank([&](stream::StepBuilder& builder) {
        for (std::uint64_t left = pick(1, 12); left > 0;
             --left, rows += blocks.back().box.count[0]) {
          const Box& box =
              blocks.emplace_back(Block{{{rows, 0}, {pick(0, 4), shape[1]}}, rank}).box;
          std::vector<Cell> cells(volume(box.count));
          std::iota(cells.begin(), cells.end(), rows * shape[1]);
          builder.put(block_of(shape, box), std::as_bytes(std::span(cells)));
        }
      });
    const Box all{{0, 0}, {rows, shape[1]}};
    const GetRequest request{
        .name = "a", .type = type_of<Cell>, .start = all.start, .count = all.count};
    ENSURE(std::ssize(staged.plan(request, volume(all.count) * sizeof(Cell)).pieces) <= ranks);

    const Variable variable = staged.layout().variable("a").decode();
    ENSURE(variable.blocks.size() == blocks.size());
    for (std::size_t number = 0; number < blocks.size(); ++number) {
      const auto& [box, rank] = blocks[number];
      ENSURE(variable.blocks[number].box == box && variable.blocks[number].writer_rank == rank);
      Memory out(box.count, /*dense=*/true);
      const stream::Plan plan =
          staged.plan({.name = "a", .type = type_of<Cell>, .block = number}, out.bytes().size());
      staged.read(tasks_of(plan, out.bytes()), 0);
      for (std::size_t i = 0; i < out.cells.size(); ++i)
        ENSURE(out.cells[i] == box.start[0] * shape[1] + i);
    }
  });
}

// Their volumes add up to the box's, and still leave a hole.
TEST(Planner, ChecksCoverageByGeometry) {
  Staged staged(64);
  const Dims shape{4};
  staged.add_rank([&](stream::StepBuilder& builder) {
    builder.allocate(block_of(shape, {{0}, {2}}));
    builder.allocate(block_of(shape, {{1}, {2}}));
  });
  const Box all{{0}, {4}};
  EXPECT_TRUE(fails_with(ErrorCode::not_covered, "element [3]", [&] {
    staged.plan({.name = "a", .type = type_of<Cell>, .start = all.start, .count = all.count}, 16);
  }));
}

TEST(Planner, IsNotFooledByOverflow) {
  Staged staged(64);
  const Dims shape{UINT64_MAX};
  staged.add_rank([&](stream::StepBuilder& builder) {
    builder.allocate(block_of(shape, {{UINT64_MAX - 2}, {2}}));
  });
  const auto plan = [&](std::uint64_t start, std::uint64_t count, std::uint64_t every) {
    return staged.plan({.name = "a",
                        .type = type_of<Cell>,
                        .start = {&start, 1},
                        .count = {&count, 1},
                        .every = {&every, 1}},
                       count * sizeof(Cell));
  };
  EXPECT_EQ(plan(UINT64_MAX - 1, 1, UINT64_MAX).pieces.at(0).from, sizeof(Cell));
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, "outside", [&] { plan(UINT64_MAX - 1, 2, 1); }));
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, "outside", [&] { plan(2, 3, 1ULL << 63); }));
  EXPECT_TRUE(fails_with(ErrorCode::limit_exceeded, "memory", [&] { plan(0, 1ULL << 62, 1); }));
}

class PlannerTraffic : public testing::Test {
 protected:
  PlannerTraffic() {
    staged_.add_rank([&](stream::StepBuilder& builder) {
      const std::span<std::byte> block = builder.allocate(block_of(shape_, {{0, 0, 0}, shape_}));
      Cell* cells = reinterpret_cast<Cell*>(block.data());
      std::iota(cells, cells + volume(shape_), 0);
    });
  }

  Staged::Traffic read(const Box& box, const Dims& every = {1, 1, 1}) {
    Memory out(box.count, /*dense=*/true);
    const stream::Plan plan = staged_.plan({.name = "a",
                                            .type = type_of<Cell>,
                                            .start = box.start,
                                            .count = box.count,
                                            .every = every},
                                           out.bytes().size());
    const Staged::Traffic traffic = staged_.read(tasks_of(plan, out.bytes()), 256);
    std::uint64_t wrong = 0;
    const Cell* next = out.cells.data();
    for_each_index(box.count, [&](const Dims& index) {
      std::uint64_t global = 0;
      for (const int axis : {0, 1, 2})
        global = global * shape_[axis] + box.start[axis] + index[axis] * every[axis];
      wrong += *next++ == global ? 0 : 1;
    });
    EXPECT_EQ(wrong, 0);
    return traffic;
  }

  const Dims shape_{80, 128, 128};  // 5 MiB
  Staged staged_{5 * MiB};
};

TEST_F(PlannerTraffic, AWholeBlockIsAFewLargeReads) {
  const auto traffic = read({{0, 0, 0}, shape_});
  EXPECT_EQ(traffic.segments, 2);
  EXPECT_EQ(traffic.bytes, 5 * MiB);
}

TEST_F(PlannerTraffic, AThinSliceFetchesOnlyItself) {
  EXPECT_EQ(read({{0, 64, 0}, {80, 1, 128}}).bytes, 80 * 128 * sizeof(Cell));
  EXPECT_EQ(read({{0, 0, 64}, {80, 128, 1}}).bytes, 80 * 128 * sizeof(Cell));
}

TEST_F(PlannerTraffic, CloseElementsShareASegment) {
  EXPECT_LT(read({{0, 0, 0}, {80, 128, 64}}, {1, 1, 2}).segments, 20);
}

TEST(PlanCache, KeepsOnlySoManyOfAStepsPlans) {
  const Dims shape{stream::PlanCache::most_kept + 100};
  const Dims origin{0};
  const Dims one{1};
  Staged staged(shape[0]);
  staged.add_rank([&](stream::StepBuilder& builder) {
    builder.allocate(
        {.name = "x", .type = type_of<char>, .shape = shape, .start = origin, .count = shape});
  });
  stream::StepLayout layout = staged.layout();
  stream::PlanCache cache;
  std::set<const stream::Plan*> plans;
  for_each_index(shape, [&](const Dims& at) {
    const stream::Plan& plan =
        cache.plan(layout, {.name = "x", .type = type_of<char>, .start = at, .count = one}, 1).plan;
    EXPECT_EQ(plan.pieces.at(0).from, at[0]);
    plans.insert(&plan);
    cache.plans_carried_out();
  });
  EXPECT_EQ(plans.size(), stream::PlanCache::most_kept + 1);
}

TEST(StridedCopy, StreamsLargeCopiesAtAnyAlignment) {
  constexpr std::int64_t rows = 9000;
  constexpr std::int64_t run = 1001;
  std::vector<std::byte> from(rows * (run + 2));
  for (std::size_t i = 0; i < from.size(); ++i) from[i] = std::byte(i % 251);
  std::vector<std::byte> to(rows * (run + 1) + 1);
  std::vector<std::byte> expected = to;
  for (std::int64_t row = 0; row < rows; ++row)
    std::memcpy(&expected[1 + row * (run + 1)], &from[row * (run + 2)], run);
  const stream::Axis axis{rows, run + 2, run + 1};
  stream::copy_strided(&to[1], from.data(), run, {&axis, 1});
  EXPECT_TRUE(to == expected);
}

TEST(BlockIndex, FindsTheOneBlockAmongMany) {
  Dims extents;
  for_each_index({100, 100}, [&](const Dims& at) {
    extents.insert(extents.end(), {10 * at[0], 7 * at[1], 10, 7});
  });
  stream::BlockIndex index(extents, 10'000, 2);
  std::vector<std::size_t> found;
  // The first searches are scans.
  for (std::uint64_t row = 0; row < 99; ++row) {
    index.find(std::vector<stream::Interval>{{10 * row + 5, 10 * row + 11}, {70, 77}}, found);
    EXPECT_THAT(found, testing::ElementsAre(100 * row + 10, 100 * row + 110));
  }
}

}  // namespace
}  // namespace sluice::test
