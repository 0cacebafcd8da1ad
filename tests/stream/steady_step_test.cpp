// Once the layout repeats, a step allocates nothing on either side.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <numeric>
#include <sluice/sluice.hpp>

namespace {
thread_local std::uint64_t allocations = 0;
}

void* operator new(std::size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(size);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, const std::nothrow_t& /*tag*/) noexcept { std::free(memory); }

// UCX, which most MPIs load, stands in front of this, and makes even sbrk(0) a system call.
extern "C" [[gnu::visibility("default")]] void* sbrk(std::intptr_t increment) noexcept {
  ++allocations;
  return reinterpret_cast<decltype(&sbrk)>(dlsym(RTLD_NEXT, "sbrk"))(increment);
}

namespace {

TEST(SteadyStep, AllocatesNothing) {
  const std::string name = testing::TempDir() + "steady-" + std::to_string(getpid());
  const sluice::Options options{
      {"NetworkInterface", "lo"}, {"DataTransport", "shm"}, {"RendezvousReaderCount", "0"}};
  sluice::Writer writer(name, options);
  sluice::Reader reader(name, options);
  const sluice::Dims shape{16, 16};
  const sluice::Box all{{0, 0}, shape};
  const sluice::Box column{{0, 3}, {16, 1}};
  std::vector<double> data(256);
  std::vector<double> out(16);
  const auto run = [&](int steps) {
    const std::uint64_t before = allocations;
    for (int step = 0; step < steps; ++step) {
      std::iota(data.begin(), data.end(), step);
      writer.begin_step();
      writer.put<double>("a name too long for a string to hold in itself", shape, all, data);
      writer.put_value("step", step);
      writer.end_step();
      EXPECT_EQ(reader.begin_step(), sluice::StepStatus::ok);
      reader.get<double>("a name too long for a string to hold in itself", column, out);
      EXPECT_EQ(reader.value<int>("step"), step);
      reader.end_step();
      EXPECT_EQ(out[1], step + 19);
    }
    return allocations - before;
  };
  EXPECT_GT(run(200), 0);
  const std::uint64_t version = reader.variables_version();
  EXPECT_EQ(run(1000), 0);
  EXPECT_EQ(reader.variables_version(), version);
  reader.close();
  writer.close();
}

}  // namespace
