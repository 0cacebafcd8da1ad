#include "benchmarks/core/simulated_job.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

namespace sluice::benchmark {
namespace {

SimulatedJob* starting_job = nullptr;  // makecontext cannot pass a pointer

void check(int status, const char* call) {
  if (status != 0) throw std::system_error(errno, std::generic_category(), call);
}

}  // namespace

// In each operation a rank offers its bytes and yields, takes what is its due, and yields again.
// The ranks run in turn, so each yield is a barrier.
class SimulatedJob::Member final : public Cohort {
 public:
  explicit Member(SimulatedJob& job) : job_(job), rank_(job.running_) {}

  [[nodiscard]] int rank() const override { return static_cast<int>(rank_); }
  [[nodiscard]] int size() const override { return static_cast<int>(job_.fibers_.size()); }

  void start_broadcast(std::span<std::byte> data) override {
    offer(data);
    if (rank_ == 0)
      job_.tally_.broadcast += data.size();
    else
      std::ranges::copy(job_.fibers_[0].offered, data.begin());
    job_.yield();
  }

  void start_gather(std::span<const std::byte> mine, std::span<std::byte> all) override {
    offer(mine);
    for (std::size_t from = 0; from * mine.size() < all.size(); ++from)
      take(from, all.subspan(from * mine.size()));
    job_.yield();
  }

  void start_gather_uneven(std::span<const std::byte> mine,
                           std::span<const std::span<std::byte>> parts) override {
    offer(mine);
    for (std::size_t from = 1; from < parts.size(); ++from)
      if (!parts[from].empty()) take(from, parts[from]);
    job_.yield();
  }

  bool test() override { return true; }

 private:
  void offer(std::span<const std::byte> bytes) {
    job_.fibers_[rank_].offered = bytes;
    job_.yield();
  }

  void take(std::size_t from, std::span<std::byte> room) {
    std::ranges::copy(job_.fibers_[from].offered, room.begin());
    job_.tally_.gathered += job_.fibers_[from].offered.size();
  }

  SimulatedJob& job_;
  std::size_t rank_;
};

void SimulatedJob::run(const std::function<void(std::shared_ptr<Cohort>)>& body) {
  constexpr std::size_t stack_size = 128 << 10;
  body_ = &body;
  starting_job = this;
  for (Fiber& fiber : fibers_) {
    fiber.stack = std::make_unique_for_overwrite<std::byte[]>(stack_size);
    check(getcontext(&fiber.context), "getcontext");
    fiber.context.uc_stack = {.ss_sp = fiber.stack.get(), .ss_size = stack_size};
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
