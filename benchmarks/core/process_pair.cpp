#include "benchmarks/core/process_pair.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <fstream>

namespace sluice::benchmark {
namespace {

template <class Stream>
pid_t start(const std::string& name, const Options& options,
            const std::function<Figures(Stream&)>& work, Side& side) {
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child > 0) return child;
  alarm(300);
  try {
    Stream stream(name, options);
    const double begin = seconds_now();
    side.figures = work(stream);
    side.seconds = seconds_now() - begin;
    side.peak_mib = status_mib("VmHWM:");
    stream.close();
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    _exit(1);
  }
  _exit(0);
}

bool succeeds(pid_t child) {
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

Pair run_pair(Options options, const std::function<Figures(Writer&)>& write,
              const std::function<Figures(Reader&)>& read) {
  void* memory =
      mmap(nullptr, sizeof(Pair), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  const std::unique_ptr<Pair, void (*)(Pair*)> pair(
      static_cast<Pair*>(memory), [](Pair* shared) { munmap(shared, sizeof(Pair)); });
  options.set("NetworkInterface", "lo");
  const std::string name =
      std::filesystem::temp_directory_path() / fmt::format("cost-{}", getpid());
  const pid_t writer = start(name, options, write, pair->writer);
  const bool reader_succeeded = succeeds(start(name, options, read, pair->reader));
  if (!succeeds(writer) || !reader_succeeded) throw std::runtime_error("a side has failed");
  return *pair;
}

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double percent_of_a_core(const std::function<void()>& call) {
  const double begin = seconds_now();
  const std::clock_t used = std::clock();
  call();
  return 100.0 * static_cast<double>(std::clock() - used) / CLOCKS_PER_SEC /
         (seconds_now() - begin);
}

double status_mib(const std::string& field) {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;)
    if (word == field && status >> kibibytes) return kibibytes / 1024;
  throw std::runtime_error("/proc/self/status has no " + field);
}

}  // namespace sluice::benchmark
