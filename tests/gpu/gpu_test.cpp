// What is special to GPU memory. The suites named StandIn... need the stand-in driver; the others
// run on a real one too.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <numeric>
#include <random>

#include "tests/gpu/detour.hpp"
#include "tests/gpu/program.hpp"
#include "tests/scenarios/fixture.hpp"

namespace sluice::test {
namespace {

namespace cuda = stream::gpu::cuda;
using cuda::program::Buffer;
using cuda::program::Memory;
using cuda::program::OnDevice;
using Words = std::vector<Word>;
using Strides = std::vector<std::int64_t>;

constexpr std::int64_t mebibyte = 1 << 20;

Box all_of(const Dims& shape) { return {Dims(shape.size()), shape}; }

// An array of this shape in a buffer of words.
struct Strided {
  Dims shape;
  Strides steps;  // in words

  [[nodiscard]] std::int64_t reach(bool backwards) const {
    std::int64_t words = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      if ((steps[axis] < 0) == backwards) words += std::abs(steps[axis]) * (shape[axis] - 1);
    return words;
  }
  [[nodiscard]] std::size_t words() const { return reach(true) + reach(false) + 1; }
  MemoryLayout layout() {
    strides = steps;
    for (std::int64_t& stride : strides) stride *= sizeof(Word);
    return {strides, reach(true) * sizeof(Word)};
  }

  Strides strides{};
};

class GpuPair : public Pair {
 protected:
  GpuPair() {
    detours_over_gpu = false;
    options.set("FabricProvider", "tcp;ofi_rxm");
  }
  ~GpuPair() override { detours_over_gpu = true; }

  void reopen() {
    reader.reset();
    writer.reset();
    SetUp();
  }

  void put(const Buffer& buffer, const Dims& shape, MemoryLayout memory = {}) {
    writer->put({.name = "field",
                 .type = type_of<Word>,
                 .shape = shape,
                 .start = Dims(shape.size()),
                 .count = shape,
                 .memory = memory},
                buffer.span());
  }

  void get(const Buffer& buffer, const Dims& shape, MemoryLayout memory = {}) {
    reader->get({.name = "field",
                 .type = type_of<Word>,
                 .start = Dims(shape.size()),
                 .count = shape,
                 .memory = memory},
                buffer.span());
    reader->wait();
  }

  // A step from one buffer into another of its size.
  void pass(const Buffer& from, const Buffer& to) {
    const Dims shape{from.span<Word>().size()};
    const Words words = pattern(writer->step(), shape, all_of(shape));
    from.write(words.data());
    put(from, shape);
    deliver();
    get(to, shape);
    EXPECT_TRUE(to.read<Word>() == words);
    next_step();
  }
};

using Gpu = OnEachPlane<GpuPair>;

TEST_P(Gpu, CopiesFollowTheProgramsKernels) {
  const Dims shape{1000};
  const Words stale(shape[0], 7);
  for (const Memory memory : {Memory::device, Memory::managed, Memory::pool})
    for (const bool names_stream : {false, true}) {
      const Words words = pattern(writer->step(), shape, all_of(shape));
      const Buffer buffer(shape[0] * sizeof(Word), memory);
      void* stream = names_stream ? buffer.stream() : nullptr;
      buffer.hold_up();
      buffer.write(words.data());
      writer->put<Word>("field", shape, all_of(shape), buffer.span<Word>(), stream);
      deliver();
      expect_pattern("field", all_of(shape));

      reader->get<Word>("field", all_of(shape), buffer.span<Word>(), stream);
      buffer.hold_up();
      buffer.write(stale.data());
      reader->wait();
      EXPECT_TRUE(buffer.read<Word>() == words);
      CUDA(cuStreamSynchronize, buffer.stream());
      EXPECT_TRUE(buffer.read<Word>() == words);
      next_step();
    }
}

// Most are larger than a chunk, and each is passed often enough for its region to be pinned.
TEST_P(Gpu, LargeArraysWithAnyStrides) {
  const std::vector<Strided> layouts{{{40, 90, 100}, {92 * 102, 102, 1}},  // ghost cells
                                     {{3, 5, 150, 160}, {150'001, 25'000, 161, 1}},
                                     {{600, 500}, {1, 601}},  // transposed
                                     {{600, 500}, {-500, 1}},
                                     {{300'000}, {-2}},
                                     {{2, 300'000}, {-300'001, 1}}};
  for (Strided array : layouts) {
    const Words dense = pattern(0, array.shape, all_of(array.shape));
    Words spread(array.words(), poison);
    copy_elements({.type = type_of<Word>, .count = array.shape, .to = array.layout()},
                  std::as_bytes(std::span(dense)), std::as_writable_bytes(std::span(spread)));
    const Buffer from(spread.size() * sizeof(Word));
    const Buffer to(spread.size() * sizeof(Word));
    from.write(spread.data());
    put(from, array.shape, array.layout());
    deliver();
    EXPECT_TRUE(viewed<Word>("field", 0) == dense);
    for (int again = 0; again < 2; ++again) {
      to.write(Words(spread.size(), poison).data());
      get(to, array.shape, array.layout());
      EXPECT_TRUE(to.read<Word>() == spread) << "the layout with " << array.steps[0];
    }
    next_step();
  }
}

INSTANTIATE_TEST_SUITE_P(, Gpu, testing::Values(SLUICE_PLANES),
                         [](const auto& plane) { return plane.param; });

using GpuBuffers = GpuPair;

TEST_F(GpuBuffers, CopyElementsAgreesWithTheProcessor) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 150; ++round) {
    // Any strides may be read, even repeating and overlapping ones.
    Strided array{Dims(random() % 4), {}};
    for (std::uint64_t& extent : array.shape) {
      extent = 1 + random() % 40;
      array.steps.push_back(Strides{0, 1, -1, 2, 40, 41, -80, 1640, 3280}[random() % 9]);
    }
    Words source(array.words());
    std::iota(source.begin(), source.end(), 1);
    Words expected;
    for (std::uint64_t element = 0; element < volume(array.shape); ++element) {
      std::int64_t at = array.reach(true);
      for (std::uint64_t axis = array.shape.size(), rest = element; axis-- > 0;
           rest /= array.shape[axis])
        at += static_cast<std::int64_t>(rest % array.shape[axis]) * array.steps[axis];
      expected.push_back(source[at]);
    }
    const CopyRequest request{.type = type_of<Word>, .count = array.shape, .from = array.layout()};
    const Buffer from(source.size() * sizeof(Word));
    const Buffer to(expected.size() * sizeof(Word));
    from.write(source.data());
    Words found(expected.size());
    copy_elements(request, from.span(), std::as_writable_bytes(std::span(found)));
    EXPECT_TRUE(found == expected) << "round " << round;
    copy_elements(request, std::as_bytes(std::span(source)), to.span());
    EXPECT_TRUE(to.read<Word>() == expected) << "round " << round;
    EXPECT_FAILS(invalid_argument, "both", copy_elements(request, from.span(), to.span()));
  }
}

TEST_F(GpuBuffers, ANamedStreamOrdersHostMemoryToo) {
  const Word word = 5;
  const Buffer buffer(sizeof word);
  EXPECT_TRUE(is_gpu_memory(buffer.span().data()));
  EXPECT_FALSE(is_gpu_memory(buffer.pinned()) || is_gpu_memory(&word));
  buffer.write(&word);
  const OnDevice scope;
  CUDA(cuStreamSynchronize, buffer.stream());
  auto* pinned = static_cast<Word*>(buffer.pinned());
  *pinned = 0;
  buffer.hold_up();
  CUDA(cuMemcpyDtoHAsync, pinned, buffer.address(), sizeof word, buffer.stream());
  writer->put_local<Word>("field", {1}, {pinned, 1}, buffer.stream());
  deliver();
  EXPECT_EQ(viewed<Word>("field", 0), Words{word});
}

TEST_F(GpuBuffers, TheProgramMayResetItsDevice) {
  for (int round = 0; round < 2; ++round) {
    {
      const Buffer from(mebibyte);
      const Buffer to(mebibyte);
      for (int step = 0; step < 6; ++step) pass(from, to);
    }
    CUDA(cuDevicePrimaryCtxReset, 0);
  }
}

// These need a process in which nothing has loaded the driver yet.
class GpuDriver : public GpuPair {
 protected:
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  void in_new_process(const std::function<void()>& body) {
    EXPECT_EXIT(run_and_exit(body), testing::ExitedWithCode(0), "");
  }

  // From the stack, since Sluice knows the heap without asking.
  void pass_host_step() {
    std::array<Word, 1> word{writer->step()};
    writer->put_local<Word>("word", {1}, word);
    deliver();
    word = {99};
    reader->get_block<Word>("word", 0, word);
    next_step();
    EXPECT_EQ(word[0], reader->step());
  }

 private:
  void run_and_exit(const std::function<void()>& body) {
    GpuPair::SetUp();
    body();
    reader.reset();
    writer.reset();
    std::filesystem::remove_all(std::filesystem::path(name()).parent_path());
    const testing::TestResult& result =
        *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int i = 0; i < result.total_part_count(); ++i) std::cerr << result.GetTestPartResult(i);
    _exit(HasFailure() ? 1 : 0);
  }
};

TEST_F(GpuDriver, IsNeitherLoadedNorStartedBySluiceAndMayComeInMidStep) {
  in_new_process([this] {
    pass_host_step();
    EXPECT_EQ(dlopen(cuda::library, RTLD_NOW | RTLD_NOLOAD), nullptr);
    Word word = 0;
    EXPECT_FAILS(invalid_argument, "has not loaded CUDA",
                 writer->put_local<Word>("word", {1}, {&word, 1}, &word));

    const auto start = cuda::program::driver().cuInit;
    pass_host_step();
    const pid_t child = fork();
    if (child == 0) _exit(start(0) == cuda::success ? 0 : 1);
    int status = -1;
    EXPECT_TRUE(waitpid(child, &status, 0) == child && status == 0);

    writer->put_value("before", word);
    pass(Buffer(800), Buffer(800));
  });
}

using StandInDriver = GpuDriver;

TEST_F(StandInDriver, AnotherVendorsMemoryIsAnError) {
  in_new_process([this] {
    ASSERT_NE(dlopen("libhsa-runtime64.so.1", RTLD_NOW), nullptr);
    void* page = mmap(nullptr, 8, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ASSERT_NE(page, MAP_FAILED);
    const std::span foreign(static_cast<Word*>(page), 1);
    EXPECT_FAILS(invalid_argument, "AMD GPU", writer->put_local<Word>("word", {1}, foreign));
    pass_host_step();
    put_pattern("field", {1}, all_of({1}));
    deliver();
    EXPECT_FAILS(invalid_argument, "AMD GPU", reader->get_block<Word>("field", 0, foreign));
  });
}

TEST_F(StandInDriver, ItsMemoryFaultsAndItsCopiesWait) {
  const Word word = 5;
  const Buffer buffer(sizeof word, Memory::managed);
  buffer.write(&word);
  EXPECT_NE(buffer.read<Word>(), Words{word});
  std::array<int, 2> pipe_ends{};
  ASSERT_EQ(pipe(pipe_ends.data()), 0);
  EXPECT_TRUE(::write(pipe_ends[1], buffer.span().data(), 1) < 0 && errno == EFAULT);
  for (const int end : pipe_ends) EXPECT_EQ(::close(end), 0);
}

#define STAND_IN(control) cuda::program::symbol<decltype(cuda::control)>(#control)

class StandIn : public GpuPair {
 protected:
  void TearDown() override {
    STAND_IN(stand_in_fail)(nullptr, 0, 0);
    STAND_IN(stand_in_pin_only_private)(false);
    reader.reset();
    writer.reset();
    for (const char* left : {"pinned bytes", "events", "pending"})
      EXPECT_EQ(count(left), 0) << left;
    cuda::Context current = nullptr;
    CUDA(cuCtxGetCurrent, &current);
    EXPECT_EQ(current, nullptr);
  }

  static std::int64_t count(const char* what) { return STAND_IN(stand_in_count)(what); }

  // By how much each of these grows.
  static Strides growth(const std::vector<const char*>& counters,
                        const std::function<void()>& action) {
    Strides counts;
    for (const char* counter : counters) counts.push_back(-count(counter));
    action();
    for (std::size_t i = 0; i < counts.size(); ++i) counts[i] += count(counters[i]);
    return counts;
  }
};

TEST_F(StandIn, ASteadyPutOrGetOnOneHostIsOneDmaOnTheWritersMemory) {
  Strided ghosts{{30, 60, 100}, {62 * 102, 102, 1}};
  const Buffer buffer(ghosts.words() * sizeof(Word));
  const Buffer other(buffer.span().size());
  for (int step = 0; step < 8; ++step) pass(buffer, other);
  const std::vector counters{"cuMemcpyDtoHAsync", "cuMemcpyHtoDAsync", "cuMemcpy3DAsync",
                             "cuMemHostRegister", "shared"};
  const Dims line{ghosts.words()};
  const std::int64_t bytes = std::ssize(buffer.span());
  EXPECT_EQ(growth(counters, [&] { put(buffer, line); }), (Strides{1, 0, 0, 0, bytes}));
  deliver();
  EXPECT_EQ(growth(counters, [&] { get(other, line); }), (Strides{0, 1, 0, 0, bytes}));
  next_step();
  const Strides one_box{0, 0, 1, 0, 30 * 60 * 100 * sizeof(Word)};
  EXPECT_EQ(growth(counters, [&] { put(buffer, ghosts.shape, ghosts.layout()); }), one_box);
  deliver();
  EXPECT_EQ(growth(counters, [&] { get(other, ghosts.shape, ghosts.layout()); }), one_box);
}

TEST_F(StandIn, AGetOverTheNetworkMovesOnBeforeAllHasArrived) {
  options.set("DataTransport", "sockets");
  reopen();
  const Dims shape{40 * mebibyte / sizeof(Word)};
  const Buffer buffer(40 * mebibyte);
  fill_pattern(0, shape, all_of(shape), writer->allocate<Word>("field", shape, all_of(shape)));
  deliver();
  const Strides grown = growth({"private", "pinned bytes"}, [&] { get(buffer, shape); });
  EXPECT_EQ(grown[0], 40 * mebibyte);
  EXPECT_LT(grown[1], 40 * mebibyte);
  verify_pattern(0, shape, all_of(shape), buffer.read<Word>());
}

TEST_F(StandIn, RefusedPinsLeaveAFewChunks) {
  const Buffer from(9 * mebibyte);
  const Buffer to(9 * mebibyte);
  STAND_IN(stand_in_pin_only_private)(true);
  const Strides grown = growth({"shared", "pageable", "pinned bytes"}, [&] {
    for (int step = 0; step < 4; ++step) pass(from, to);
  });
  // What is pageable is the test's own look at the result.
  EXPECT_EQ(grown, (Strides{0, 4 * 9 * mebibyte, 2 * 6 * mebibyte}));
  reopen();
  STAND_IN(stand_in_fail)("cuMemHostRegister", 0, cuda::invalid_value);
  pass(from, to);
}

TEST_F(StandIn, RegionsThatAreDroppedAreUnpinned) {
  const Buffer small(800);
  const std::int64_t before = count("pinned bytes");
  {
    const Buffer large(17 * mebibyte);
    const Dims shape{large.span<Word>().size()};
    put(large, shape);
    deliver();
    for (int again = 0; again < 2; ++again) get(large, shape);
    next_step();
  }
  EXPECT_GT(count("pinned bytes") - before, 2 * 17 * mebibyte);
  for (int step = 0; step < 8; ++step) pass(small, small);
  EXPECT_LT(count("pinned bytes") - before, 17 * mebibyte);
}

TEST_F(StandIn, ANamedStreamWaitsForNoOther) {
  const Word word = 5;
  const Buffer named(sizeof word);
  const Buffer busy(sizeof word);
  busy.write(&word);
  writer->put_local<Word>("field", {1}, named.span<Word>(), named.stream());
  deliver();
  reader->get_block<Word>("field", 0, named.span<Word>(), named.stream());
  reader->wait();
  EXPECT_EQ(count("pending"), 1);
}

TEST_F(StandIn, BuffersAndStreamsMayBeOfAnotherDevice) {
  const Buffer first(3 * mebibyte, Memory::device, 0);
  const Buffer second(3 * mebibyte, Memory::pool, 1);
  const OnDevice scope(0);
  pass(first, second);
  pass(second, first);
  const Dims shape{second.span<Word>().size()};
  put_pattern("field", shape, all_of(shape));
  deliver();
  reader->get<Word>("field", all_of(shape), second.span<Word>(), first.stream());
  reader->get<Word>("field", all_of(shape), first.span<Word>());
  reader->wait();
  for (const Buffer* buffer : {&first, &second})
    verify_pattern(reader->step(), shape, all_of(shape), buffer->read<Word>());
}

TEST_F(StandIn, ADefaultStreamIsThatOfTheThreadsDevice) {
  const Dims shape{1000};
  const Buffer buffer(shape[0] * sizeof(Word), Memory::managed, 0);
  const OnDevice scope(1);
  for (void* stream : {reinterpret_cast<void*>(1), reinterpret_cast<void*>(2)}) {
    std::ranges::copy(pattern(writer->step(), shape, all_of(shape)),
                      static_cast<Word*>(buffer.pinned()));
    CUDA(cuMemcpyHtoDAsync, buffer.address(), buffer.pinned(), buffer.span().size(), stream);
    writer->put<Word>("field", shape, all_of(shape), buffer.span<Word>(), stream);
    deliver();
    expect_pattern("field", all_of(shape));
    next_step();
  }
}

TEST_F(StandIn, StagingIsPinnedAgainAfterAReset) {
  for (int round = 0; round < 2; ++round) {
    CUDA(cuInit, 0);
    CUDA(cuDevicePrimaryCtxReset, 0);
    const Buffer from(mebibyte);
    const Buffer to(mebibyte);
    for (int step = 0; step < 6; ++step) pass(from, to);
    EXPECT_EQ(growth({"shared"}, [&] { put(from, {mebibyte / sizeof(Word)}); }), Strides{mebibyte});
    deliver();
    next_step();
  }
}

TEST_F(StandIn, AFailedCallIsNamedAndSpoilsTheStep) {
  constexpr cuda::Result illegal_address = 700;
  Strided reversed{{2000, 400}, {-401, 1}};
  const Buffer buffer(reversed.words() * sizeof(Word), Memory::pool);
  const auto failing = [](const char* call, const std::function<void()>& action) {
    const std::string text = call + std::string(" failed with CUDA_ERROR_ILLEGAL_ADDRESS");
    STAND_IN(stand_in_fail)(call, 0, illegal_address);
    EXPECT_FAILS(gpu, text, action());
    STAND_IN(stand_in_fail)(nullptr, 0, 0);
  };
  for (const char* call : {"cuPointerGetAttributes", "cuDevicePrimaryCtxRetain", "cuCtxPushCurrent",
                           "cuCtxSynchronize", "cuMemcpy3DAsync", "cuEventCreate", "cuEventRecord",
                           "cuEventSynchronize", "cuStreamSynchronize"}) {
    failing(call, [&] { put(buffer, reversed.shape, reversed.layout()); });
    EXPECT_EQ(count("pending"), 0) << call;
    EXPECT_FAILS(gpu, call, writer->end_step());
    writer->begin_step();
  }
  pass(buffer, buffer);
  EXPECT_EQ(reader->step(), 0);

  for (const char* plane : {"shm", "sockets"})
    for (const char* call : {"cuMemcpy3DAsync", "cuEventRecord", "cuEventSynchronize"}) {
      options.set("DataTransport", plane);
      reopen();
      put(buffer, reversed.shape, reversed.layout());
      deliver();
      failing(call, [&] { get(buffer, reversed.shape, reversed.layout()); });
      EXPECT_EQ(count("pending"), 0) << call;
      EXPECT_FAILS(gpu, call, reader->end_step());
    }
}

}  // namespace
}  // namespace sluice::test
