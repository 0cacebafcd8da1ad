// Thousands of ranks as fibers of one thread, so that rank 0's own time can be told apart.
#pragma once

#include <ucontext.h>

#include <chrono>
#include <deque>
#include <functional>
#include <sluice/cohort.hpp>
#include <vector>

namespace sluice::benchmark {

class SimulatedJob {
 public:
  // What rank 0 has done since the last take_tally.
  struct Tally {
    std::uint64_t gathered = 0;
    std::uint64_t broadcast = 0;
    std::chrono::duration<double> time{};
  };

  explicit SimulatedJob(int ranks) : fibers_(ranks) {}

  // Runs `body` as every rank, to its end. It must not throw.
  void run(const std::function<void(std::shared_ptr<Cohort>)>& body);
  // For rank 0 to call.
  Tally take_tally();

 private:
  class Member;
  struct Fiber {
    ucontext_t context{};
    std::unique_ptr<std::byte[]> stack;
    std::span<const std::byte> offered;  // in the gather at hand
    bool finished = false;
  };

  static void enter();
  void yield();

  std::deque<Fiber> fibers_;
  const std::function<void(std::shared_ptr<Cohort>)>* body_ = nullptr;
  ucontext_t scheduler_{};
  std::size_t running_ = 0;
  std::chrono::steady_clock::time_point resumed_;
  Tally tally_;
};

}  // namespace sluice::benchmark
