// Times a put from a GPU, and a get to it on the same host, beside bare copies of pinned memory.
// usage: gpu_benchmark [MEBIBYTES [TARGET-PERCENT]]
#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <numeric>
#include <sluice/sluice.hpp>

#include "tests/gpu/program.hpp"

namespace {

using sluice::stream::gpu::cuda::program::Buffer;
using sluice::stream::gpu::cuda::program::OnDevice;
using Word = std::uint64_t;

// The first steps make and pin the staging memory.
constexpr int warm_up_steps = 8;
constexpr int timed_steps = 21;

class Timings {
 public:
  void time(const std::function<void()>& action) {
    const auto start = std::chrono::steady_clock::now();
    action();
    const std::chrono::duration<double> passed = std::chrono::steady_clock::now() - start;
    seconds_.push_back(passed.count());
  }

  [[nodiscard]] double first() const { return seconds_.front(); }
  [[nodiscard]] double median() const {
    std::vector<double> steady(seconds_.begin() + warm_up_steps, seconds_.end());
    std::ranges::sort(steady);
    return steady[steady.size() / 2];
  }

 private:
  std::vector<double> seconds_;
};

struct Contest {
  const char* name;
  Timings bare{};
  Timings sluice{};

  [[nodiscard]] bool report(double bytes, double target) const {
    const double percent = 100 * bare.median() / sluice.median();
    std::printf("%s: %.2f GB/s, bare %.2f GB/s: %.1f%%, which %s %g%%. The first took %.1f ms.\n",
                name, bytes / sluice.median() / 1e9, bytes / bare.median() / 1e9, percent,
                percent >= target ? "meets" : "MISSES", target, 1e3 * sluice.first());
    return percent >= target;
  }
};

class ScratchFolder {
 public:
  ScratchFolder() {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "sluice-XXXXXX";
};

bool measure(std::size_t bytes, double target) {
  const OnDevice scope;
  std::array<char, 256> device{};
  CUDA(cuDeviceGetName, device.data(), device.size(), 0);
  std::printf("%zu MiB on %s; medians of %d steps\n", bytes >> 20, device.data(), timed_steps);

  const ScratchFolder folder;
  const sluice::Options options{
      {"DataTransport", "shm"}, {"NetworkInterface", "lo"}, {"RendezvousReaderCount", "0"}};
  sluice::Writer writer(folder.path() + "/gpu", options);
  sluice::Reader reader(folder.path() + "/gpu", options);
  const Buffer from(bytes);
  const Buffer to(bytes);
  std::vector<Word> words(bytes / sizeof(Word));
  Contest put{"put"};
  Contest get{"get"};
  for (int step = 0; step < warm_up_steps + timed_steps; ++step) {
    std::iota(words.begin(), words.end(), step);
    from.write(words.data());
    CUDA(cuStreamSynchronize, from.stream());
    put.bare.time([&] {
      CUDA(cuMemcpyDtoHAsync, from.pinned(), from.address(), bytes, from.stream());
      CUDA(cuStreamSynchronize, from.stream());
    });
    writer.begin_step();
    put.sluice.time([&] { writer.put_local<Word>("field", {words.size()}, from.span<Word>()); });
    writer.end_step();

    if (reader.begin_step() != sluice::StepStatus::ok) throw std::runtime_error("a step is lost");
    get.bare.time([&] {
      CUDA(cuMemcpyHtoDAsync, to.address(), to.pinned(), bytes, to.stream());
      CUDA(cuStreamSynchronize, to.stream());
    });
    get.sluice.time([&] {
      reader.get_block<Word>("field", 0, to.span<Word>());
      reader.wait();
    });
    reader.end_step();
    if (to.read<Word>() != words) throw std::runtime_error("the bytes that arrived are wrong");
  }
  reader.close();
  writer.close();
  const bool put_is_met = put.report(static_cast<double>(bytes), target);
  return get.report(static_cast<double>(bytes), target) && put_is_met;
}

}  // namespace

int main(int argc, char** argv) try {
  const int mebibytes = argc > 1 ? std::stoi(argv[1]) : 256;
  if (mebibytes < 1 || argc > 3) throw std::invalid_argument("bad arguments");
  return measure(std::size_t(mebibytes) << 20, argc > 2 ? std::stod(argv[2]) : 90) ? 0 : 1;
} catch (const std::logic_error&) {
  std::fputs("usage: gpu_benchmark [MEBIBYTES [TARGET-PERCENT]]\n", stderr);
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "gpu_benchmark: %s\n", error.what());
  return 1;
}
