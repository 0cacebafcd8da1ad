// Tells a rank that computes from one that is dead or frozen, which MPI does not. A thread on each
// rank trades beats with its neighbours in a tree, outside MPI, which also spreads the news.
#pragma once

#include <mutex>
#include <sluice/error.hpp>

#include "control/collective/beat_socket.hpp"
#include "control/collective/rank_health.hpp"
#include "runtime/thread.hpp"

namespace sluice::control {

// Rank 0's times hold for all.
struct WatchOptions {
  std::string interface;
  PortRange ports{};
  Seconds timeout{30};
  Seconds patience{60};  // after which a rank that keeps others waiting is named; negative is never
};

class RankWatch {
 public:
  // Runs on the watch's thread. It must not throw.
  using LossHandler = std::function<void(const Error&)>;

  // Takes all that it needs, so that starting cannot fail on one rank alone.
  RankWatch(const WatchOptions& options, std::uint32_t rank, std::uint32_t ranks, const Log& log);
  RankWatch(const RankWatch&) = delete;
  RankWatch& operator=(const RankWatch&) = delete;
  // Tells the other ranks, so that none waits for this one.
  ~RankWatch();

  // Each rank reports its entry, rank 0 makes the plan of them, and each starts with that.
  [[nodiscard]] Bytes entry() const;
  [[nodiscard]] Bytes plan(Reports entries) const;
  void start(ByteView plan);

  // It is called once at most, and never between enter and exit. After it, every `check` throws.
  void set_handler(LossHandler handler);

  // These bracket an exchange, which has `finished` if this rank has its answer.
  void enter(Call call);
  void exit(bool finished) noexcept;
  // Throws if the exchange at hand cannot finish.
  void check() const;

 private:
  struct Terms;

  void run(const std::stop_token& stop, int stop_fd) noexcept;
  void take_in();
  void advance();
  void send(const Neighbour& to, const Beat& beat) const;
  void warn_of_gap();
  void warn_of_straggler();
  void handle_loss();
  [[nodiscard]] Error loss() const;

  WatchOptions options_;
  std::uint32_t rank_;
  std::uint32_t ranks_;
  const Log& log_;
  HostName host_;
  BeatSocket socket_;

  mutable std::mutex mutex_;
  BeatKey key_{};
  std::optional<RankHealth> health_;  // once started
  RunClock clock_;
  LossHandler handler_;
  std::uint64_t entered_ = 0;
  std::uint64_t finished_ = 0;
  bool in_exchange_ = false;
  bool has_warned_of_gap_ = false;
  bool has_handled_loss_ = false;
  std::uint64_t straggling_at_ = 0;  // the exchanges that the slowest rank has entered
  Seconds straggling_since_{};
  std::optional<BackgroundThread> thread_;
};

}  // namespace sluice::control
