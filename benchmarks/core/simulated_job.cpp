#include "benchmarks/core/simulated_job.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <system_error>
#include <utility>

namespace sluice::benchmark {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr Clock::duration latency = 2us;
constexpr Clock::duration time_per_message = 300ns;
constexpr std::uint64_t bytes_per_nanosecond = 12;  // 100 Gb/s

SimulatedJob* starting_job = nullptr;  // makecontext cannot pass a pointer

void check(int status, const char* call) {
  if (status != 0) throw std::system_error(errno, std::generic_category(), call);
}

}  // namespace

// The ranks run in turn, rank 0 first. In each operation it lays out its buffers, the others move
// their own bytes, and all yield once. Then rank 0 pays for its messages, in test.
class SimulatedJob::Member final : public Cohort {
 public:
  explicit Member(SimulatedJob& job) : job_(job), rank_(job.running_) {}

  [[nodiscard]] int rank() const override { return static_cast<int>(rank_); }
  [[nodiscard]] int size() const override { return static_cast<int>(job_.fibers_.size()); }

  void start_broadcast(std::span<std::byte> data) override {
    if (rank_ == 0)
      job_.root_bytes_ = data;
    else
      std::ranges::copy(job_.root_bytes_, data.begin());
    job_.yield();
    if (rank_ != 0) return;
    job_.tally_.broadcast += data.size();
    expect(depth(), depth() * data.size(), latency);
  }

  void start_gather(std::span<const std::byte> mine, std::span<std::byte> all) override {
    if (rank_ == 0) job_.root_bytes_ = all;
    std::ranges::copy(mine, job_.root_bytes_.subspan(rank_ * mine.size()).begin());
    job_.yield();
    if (rank_ == 0) take_in(job_.fibers_.size() - 1, all.size() - mine.size(), {});
  }

  void start_gather_uneven(std::span<const std::byte> mine,
                           std::span<const std::span<std::byte>> parts) override {
    if (rank_ == 0) job_.root_parts_ = parts;
    std::ranges::copy(mine, job_.root_parts_[rank_].begin());
    job_.yield();
    if (rank_ != 0) return;
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
    for (const std::span<std::byte> part : parts) {
      messages += part.empty() ? 0 : 1;
      bytes += part.size();
    }
    take_in(messages, bytes, {});
  }

  bool start_bitwise_and(std::span<const std::uint64_t> mine,
                         std::span<std::uint64_t> result) override {
    if (!job_.reduces_) return false;
    if (rank_ == 0) std::ranges::copy(mine, (job_.root_words_ = result).begin());
    std::ranges::transform(mine, job_.root_words_, job_.root_words_.begin(), std::bit_and());
    job_.yield();
    if (rank_ == 0) take_in(depth(), depth() * mine.size_bytes(), latency + time_per_message);
    return true;
  }

  bool test() override {
    if (pending_ == 0) return true;
    const Clock::time_point now = Clock::now();
    if (now < next_arrival_) return false;
    while (Clock::now() < now + cost_) continue;
    next_arrival_ += spacing_;
    return --pending_ == 0;
  }

 private:
  [[nodiscard]] std::uint64_t depth() const { return std::bit_width(job_.fibers_.size() - 1); }

  void take_in(std::uint64_t messages, std::uint64_t bytes, Clock::duration spacing) {
    job_.tally_.gathered += bytes;
    expect(messages, bytes, spacing);
  }

  // In a tree, each message is due a level later than the last.
  void expect(std::uint64_t messages, std::uint64_t bytes, Clock::duration spacing) {
    if (messages == 0) return;
    job_.tally_.messages += messages;
    pending_ = messages;
    cost_ = time_per_message + std::chrono::nanoseconds(bytes / messages / bytes_per_nanosecond);
    spacing_ = spacing;
    next_arrival_ = Clock::now() + latency;
  }

  SimulatedJob& job_;
  std::size_t rank_;
  std::uint64_t pending_ = 0;
  Clock::duration cost_{};
  Clock::duration spacing_{};
  Clock::time_point next_arrival_;
};

void SimulatedJob::run(const std::function<void(std::shared_ptr<Cohort>)>& body) {
  // One mapping, of which a fiber touches a few pages. Linux allows too few to give each its own.
  constexpr std::size_t stack_size = 128 << 10;
  const std::size_t size = stack_size * fibers_.size();
  void* mapped = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  check(mapped == MAP_FAILED ? -1 : 0, "mmap");
  const auto unmap = [size](std::byte* first) { munmap(first, size); };
  const std::unique_ptr<std::byte, decltype(unmap)> stacks(static_cast<std::byte*>(mapped), unmap);
  madvise(mapped, size, MADV_NOHUGEPAGE);  // It fails only where there are no huge pages.

  body_ = &body;
  starting_job = this;
  std::byte* stack = stacks.get();
  for (Fiber& fiber : fibers_) {
    check(getcontext(&fiber.context), "getcontext");
    fiber.context.uc_stack = {.ss_sp = std::exchange(stack, stack + stack_size),
                              .ss_size = stack_size};
    fiber.context.uc_link = &scheduler_;
    makecontext(&fiber.context, enter, 0);
  }
  while (!std::ranges::all_of(fibers_, &Fiber::finished))
    for (running_ = 0; running_ < fibers_.size(); ++running_) {
      resumed_ = std::chrono::steady_clock::now();
      if (!fibers_[running_].finished)
        check(swapcontext(&scheduler_, &fibers_[running_].context), "swapcontext");
      if (running_ == 0) tally_.time += std::chrono::steady_clock::now() - resumed_;
    }
}

SimulatedJob::Tally SimulatedJob::take_tally() {
  const auto now = std::chrono::steady_clock::now();
  tally_.time += now - std::exchange(resumed_, now);
  return std::exchange(tally_, {});
}

void SimulatedJob::enter() {
  SimulatedJob& job = *starting_job;
  (*job.body_)(std::make_shared<Member>(job));
  job.fibers_[job.running_].finished = true;
}

void SimulatedJob::yield() {
  check(swapcontext(&fibers_[running_].context, &scheduler_), "swapcontext");
}

}  // namespace sluice::benchmark
