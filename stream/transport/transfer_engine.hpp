// Moves a reader rank's bytes: many reads in flight, over whichever links work. When a link fails
// or stalls, its regions are read again over the next, and the link is probed again later.
//
// Nothing moves but in progress and wait. If either throws, no read is pending afterwards, and both
// throw the same from then on.
#pragma once

#include <list>
#include <memory_resource>
#include <unordered_map>

#include "stream/transport/read_window.hpp"

namespace sluice::stream {

class TransferEngine {
 public:
  using Ticket = std::uint64_t;

  TransferEngine(Router& router, Seconds peer_timeout, const Log& log)
      : router_(router), peer_timeout_(peer_timeout), log_(log) {}
  TransferEngine(const TransferEngine&) = delete;
  TransferEngine& operator=(const TransferEngine&) = delete;
  ~TransferEngine() { abort(); }

  // Copies now if the region is mapped, and otherwise under the next ticket.
  void add(const RemoteRegionPtr& region, const StridedCopy& copy);
  // Has the next ticket map the region, if that is possible.
  void add_mapping(const RemoteRegionPtr& region);
  // For all that was added since the last. Axes and destinations are borrowed until it is done.
  Ticket submit();

  // Does what can be done without waiting, and returns whether there was anything.
  bool progress(Clock::time_point now);
  [[nodiscard]] bool is_done(Ticket ticket) const;
  // While it waits it calls `check_writer`, which may throw.
  void wait(Ticket ticket, FunctionRef<void()> check_writer);
  // Starts no more of the ticket's reads. It is done once those in flight are.
  void cancel(Ticket ticket);

 private:
  using Fetches = std::list<RegionFetch>;

  static constexpr std::size_t most_active_fetches = 16;

  RegionFetch& fetch_for(const RemoteRegionPtr& region);
  void start_fetches();
  bool advance_fetches();
  bool advance(RegionFetch& fetch);
  void change_link(RegionFetch& fetch);
  void start_probe(RankRoutes& routes, PlaneLink& link);
  void retry_better_link(const RegionFetch& fetch);
  bool post_reads();
  void retire(Fetches& list, Fetches::iterator fetch);

  bool collect();
  bool collect_from(ConfiguredPlane& plane);
  std::optional<SkipReason> accept(const Read& read, const sluice_completion& completion);
  void fail_link(RankRoutes& routes, PlaneLink& link, SkipReason reason, Seconds silence = {});
  void fail_plane(ConfiguredPlane& plane, const SkipReason& reason);

  void watch_for_stalls();
  [[nodiscard]] Seconds patience(const RegionFetch& fetch, Seconds link_silent_since) const;
  void check_liveness();
  void drop_dead_reads();

  void sleep(Clock::duration longest);
  void give_up();
  void abort() noexcept;
  std::span<ConfiguredPlane* const> planes_in_use();
  [[nodiscard]] Seconds now() const { return clock_.elapsed(); }

  Router& router_;
  Seconds peer_timeout_;
  const Log& log_;
  RunClock clock_;
  std::optional<Error> failure_;

  // Fetches go round these, so that a steady step allocates nothing.
  Fetches added_;
  Fetches waiting_;
  Fetches active_;
  Fetches spare_;
  std::pmr::unsynchronized_pool_resource memory_;
  std::pmr::unordered_map<const RemoteRegion*, RegionFetch*> added_by_region_{&memory_};
  std::pmr::map<Ticket, std::size_t> unfinished_{&memory_};  // each ticket's fetches
  Ticket last_ticket_ = 0;

  ReadWindow window_;
  std::vector<ConfiguredPlane*> planes_;
  std::vector<pollfd> descriptors_;
  Clock::time_point next_retry_;
  Seconds next_liveness_check_{};
  std::size_t liveness_checks_ = 0;
};

}  // namespace sluice::stream
