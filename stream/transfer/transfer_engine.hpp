// Moves a reader rank's bytes: many reads in flight, over whichever links work. When a link fails
// or stalls, the reads that it owes go over the next.
//
// Nothing moves but in progress and wait. If either throws, no read is pending afterwards, and both
// throw the same from then on.
#pragma once

#include <memory_resource>
#include <unordered_map>

#include "stream/transfer/link_supervisor.hpp"

namespace sluice::stream {

class TransferEngine {
 public:
  using Ticket = std::uint64_t;

  TransferEngine(Router& router, Seconds peer_timeout, const Log& log)
      : router_(router), log_(log), links_(router, window_, clock_, peer_timeout) {}
  TransferEngine(const TransferEngine&) = delete;
  TransferEngine& operator=(const TransferEngine&) = delete;
  ~TransferEngine() { stop(); }

  // Copies now if the region is mapped or on disk, and otherwise under the next ticket.
  void add(const RemoteRegionPtr& region, const StridedCopy& copy);
  // Has the next ticket map the region, if that is possible.
  void add_mapping(const RemoteRegionPtr& region);
  // For all that was added since the last. Axes and destinations are borrowed until it is done.
  Ticket submit();

  // Does what can be done without waiting, and returns whether there was anything.
  bool progress(Clock::time_point now);
  // Adds what to sleep on until the next progress, and returns for how long at most.
  Clock::duration prepare_sleep(std::vector<pollfd>& descriptors);
  [[nodiscard]] bool is_done(Ticket ticket) const;
  [[nodiscard]] bool is_idle() const { return active_.empty() && waiting_.empty(); }
  // The ticket goes before those that have not begun. While it waits it calls `check_writer`, which
  // may throw.
  void wait(Ticket ticket, FunctionRef<void()> check_writer);
  // Starts no more of the ticket's reads. It is done once those in flight are.
  void cancel(Ticket ticket);
  // For good. No plane touches a destination again, and unfinished tickets stay so.
  void stop() noexcept;

 private:
  using Fetches = std::list<RegionFetch>;

  static constexpr std::size_t most_active_fetches = 128;

  RegionFetch& fetch_for(const RemoteRegionPtr& region);
  void put_awaited_first(Fetches& list) const;
  void start_fetches();
  bool advance_fetches();
  bool advance(RegionFetch& fetch);
  bool post_reads();
  void retire(Fetches& list, Fetches::iterator fetch);

  bool collect();
  bool collect_from(ConfiguredPlane& plane);
  std::optional<SkipReason> accept(const Read& read, const sluice_completion& completion);
  void drop_dead_reads();
  void fail_plane(ConfiguredPlane& plane, const SkipReason& reason);
  void give_up();
  std::span<ConfiguredPlane* const> planes_in_use();

  Router& router_;
  const Log& log_;
  RunClock clock_;
  ReadWindow window_;
  LinkSupervisor links_;
  std::optional<Error> failure_;
  bool is_stopped_ = false;

  // Fetches go round these, so that a steady step allocates nothing.
  Fetches added_;
  Fetches waiting_;
  Fetches active_;
  Fetches spare_;
  std::pmr::unsynchronized_pool_resource memory_;
  std::pmr::unordered_map<const RemoteRegion*, RegionFetch*> added_by_region_{&memory_};
  std::pmr::map<Ticket, std::size_t> unfinished_{&memory_};  // each ticket's fetches
  Ticket last_ticket_ = 0;
  Ticket awaited_ = 0;

  std::vector<ConfiguredPlane*> planes_;
  std::vector<pollfd> descriptors_;
};

}  // namespace sluice::stream
