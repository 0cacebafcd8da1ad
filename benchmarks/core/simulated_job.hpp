// Thousands of ranks as fibers of one thread, so that rank 0's own time can be told apart.
//
// Rank 0 meets a network like Open MPI's over InfiniBand: messages have a latency, a test takes in
// at most one, a gather is linear, and a reduction or a broadcast is a binomial tree. It waits for
// them in real time, so its tally includes each sleep.
#pragma once

#include <ucontext.h>

#include <chrono>
#include <deque>
#include <functional>
#include <sluice/cohort.hpp>

namespace sluice::benchmark {

class SimulatedJob {
 public:
  // What rank 0 has done since the last take_tally.
  struct Tally {
    std::uint64_t gathered = 0;  // bytes that it took in, from gathers and reductions
    std::uint64_t broadcast = 0;
    std::uint64_t messages = 0;
    std::chrono::duration<double> time{};
  };

  // A job that `reduces` has Cohort::start_bitwise_and, as MPI's does.
  explicit SimulatedJob(int ranks, bool reduces = true) : fibers_(ranks), reduces_(reduces) {}

  // Runs `body` as every rank, to its end. It must not throw.
  void run(const std::function<void(std::shared_ptr<Cohort>)>& body);
  // For rank 0 to call.
  Tally take_tally();

 private:
  class Member;
  struct Fiber {
    ucontext_t context{};
    bool finished = false;
  };

  static void enter();
  void yield();

  std::deque<Fiber> fibers_;
  bool reduces_;
  const std::function<void(std::shared_ptr<Cohort>)>* body_ = nullptr;
  ucontext_t scheduler_{};
  std::size_t running_ = 0;
  // Rank 0's buffers in the operation at hand.
  std::span<std::byte> root_bytes_;
  std::span<const std::span<std::byte>> root_parts_;
  std::span<std::uint64_t> root_words_;
  std::chrono::steady_clock::time_point resumed_;
  Tally tally_;
};

}  // namespace sluice::benchmark
