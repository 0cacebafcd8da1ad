// Moves a reader rank's bytes: many reads in flight, over whichever links work. When a link fails
// or stalls, its regions are read again over the next.
#pragma once

#include <deque>

#include "stream/transport/read_batch.hpp"
#include "stream/transport/router.hpp"

namespace sluice::stream {

class TransferEngine {
 public:
  TransferEngine(Router& router, control::Seconds peer_timeout, const Log& log)
      : router_(router), peer_timeout_(peer_timeout), log_(log) {}

  // Has the next run map the region, if that is possible.
  void reach(RemoteRegion& region);
  // Copies now if the region is mapped, and otherwise in the next run.
  void copy(RemoteRegion& region, const StridedCopy& task);
  // Whether it returns or throws, no read is pending afterwards. While it waits it calls
  // `check_writer`, which may throw.
  void run(FunctionRef<void()> check_writer);

 private:
  // All that is wanted of one region.
  struct Job {
    RemoteRegion* region = nullptr;
    std::vector<StridedCopy> tasks;
    RowCursor cursor;
    Link* link = nullptr;
    std::size_t reads = 0;  // that are in flight, or wait to be
    control::Seconds started{};
    control::Seconds on_link_since{};
    bool done = false;
  };
  struct Read {
    Job* job = nullptr;  // null while it is free
    bool in_flight = false;
    bool is_probe = false;
    ReadBatch batch;
  };

  static constexpr std::size_t most_reads = 32;
  static constexpr std::size_t most_active_jobs = 16;

  Job& job_for(RemoteRegion& region);
  void pump(FunctionRef<void()> check_writer);
  bool advance(Job& job);
  bool map(Job& job);
  bool issue(Job& job);
  Read& claim(Job& job);
  void release(Read& read);
  void release_unsent(const Job& job);
  bool collect();
  bool collect_from(ConfiguredPlane& slot);
  bool accept(const Read& read);
  void note_progress(const Job& job);
  void fail_link(Job& job, SkipReason refusal);
  void fail_plane(ConfiguredPlane& slot, const SkipReason& refusal, bool close);
  [[nodiscard]] control::Seconds patience(const Job& job, control::Seconds link_silent_since) const;
  void watch_for_stalls();
  void close_plane_if_stuck(const Job& job);
  void sleep(control::Clock::duration longest);
  void abort() noexcept;
  void tick();
  std::span<ConfiguredPlane* const> planes_in_use();

  Router& router_;
  control::Seconds peer_timeout_;
  const Log& log_;
  std::deque<Job> jobs_;  // kept for their memory; the first job_count_ are in use
  std::size_t job_count_ = 0;
  std::vector<Job*> active_;
  std::array<Read, most_reads> reads_;
  std::vector<ConfiguredPlane*> planes_;
  std::vector<pollfd> descriptors_;

  // Counts only the time that this process has been running, so that it never takes its own
  // suspension for a peer's silence.
  control::Seconds now_{};
  control::Clock::time_point last_tick_;
  control::Seconds next_beacon_check_{};
  std::size_t beacon_checks_ = 0;
};

}  // namespace sluice::stream
