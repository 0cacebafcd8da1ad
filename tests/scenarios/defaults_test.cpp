// Ways in which a program that sets no option could get a wrong result without an error.
#include <fcntl.h>
#include <sys/mman.h>

#include "tests/scenarios/fixture.hpp"
#include "tests/support/descriptor.hpp"

namespace sluice::test {
namespace {

using Defaults = OnEachPlane<Pair>;
ON_EACH_PLANE(Defaults);

TEST_P(Defaults, CloseFinishesTheQueuedGets) {
  const Box box{{0}, {1000}};
  put_pattern("field", box.count, box);
  deliver();
  std::vector<Word> data(1000, poison);
  reader->get<Word>("field", box, data);
  reader->close();
  EXPECT_EQ(data, pattern(0, box.count, box));
}

TEST_P(Defaults, AnotherMachinesLongDoubleIsNotTakenForThisOnes) {
  Type foreign = type_of<long double>;
  foreign.long_double_digits = 106;
  const std::vector<std::byte> bytes(foreign.size);
  writer->put({.name = "array", .kind = Kind::local_array, .type = foreign, .count = Dims{1}},
              bytes);
  writer->put({.name = "value", .kind = Kind::value, .type = foreign}, bytes);
  writer->set_attribute({"attribute", foreign, false, bytes, {}});
  writer->put_value("double", 2.5);
  deliver();
  long double wide = 0;
  EXPECT_FAILS(type_mismatch, "106-bit", reader->get_block<long double>("array", 0, {&wide, 1}));
  EXPECT_FAILS(type_mismatch, "106-bit", reader->view<long double>("array", 0));
  EXPECT_FAILS(type_mismatch, "106-bit", reader->value<long double>("value"));
  EXPECT_FAILS(type_mismatch, "106-bit", reader->attribute<long double>("attribute"));
  EXPECT_EQ(reader->value<double>("double"), 2.5);
}

TEST_P(Defaults, AnArrayCanBeReshapedWithinItsStep) {
  for (int step = 0; step < 3; ++step) {
    std::ranges::fill(writer->allocate<int>("x", {2}, {{0}, {2}}), step);
    writer->put_value("between", step);
    EXPECT_FAILS(out_of_bounds, "'x'", writer->reshape("x", Dims{1}));
    EXPECT_FAILS(invalid_argument, "'x'", writer->reshape("x", Dims{2, 2}));
    EXPECT_FAILS(not_found, "'y'", writer->reshape("y", Dims{4}));
    writer->reshape("x", Dims{4});
    std::ranges::fill(writer->allocate<int>("x", {4}, {{2}, {2}}), 7);
    EXPECT_FAILS(out_of_bounds, "'x'", writer->reshape("x", Dims{3}));
    deliver();
    EXPECT_EQ(fetch<int>("x", {{0}, {4}}), (std::vector{step, step, 7, 7}));
    next_step();
  }
}

TEST_P(Defaults, NobodyWithTheDescriptorCanChangeAStep) {
  const Box box{{0}, {1 << 20}};
  put_pattern("field", box.count, box);
  deliver();
  int regions = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code closed;
    if (!read_symlink(entry, closed).native().starts_with("/memfd:sluice-staging")) continue;
    ++regions;
    const int fd = std::stoi(entry.path().filename());
    EXPECT_EQ(pwrite(fd, "x", 1, 4096), -1);
    EXPECT_EQ(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, 8192), -1);
    EXPECT_EQ(mmap(nullptr, 4096, PROT_WRITE, MAP_SHARED, fd, 0), MAP_FAILED);
    void* readable = mmap(nullptr, 4096, PROT_READ, MAP_SHARED, fd, 0);
    EXPECT_EQ(mprotect(readable, 4096, PROT_WRITE), -1);
    checked(munmap(readable, 4096), "munmap");
  }
  EXPECT_EQ(regions, 1);
  expect_pattern("field", box);
}

}  // namespace
}  // namespace sluice::test
