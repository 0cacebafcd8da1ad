// Keeps a working link under each fetch. It probes links, times out silent ones, dials the last one
// again through an outage, and retries better ones in the background.
#pragma once

#include <list>

#include "stream/transfer/rail_supervisor.hpp"

namespace sluice::stream {

class LinkSupervisor {
 public:
  LinkSupervisor(Router& router, ReadWindow& window, const RunClock& clock, Seconds peer_timeout)
      : router_(router), window_(window), clock_(clock), peer_timeout_(peer_timeout) {}

  // Each of these throws once a writer rank is dead or out of reach.
  void start(RegionFetch& fetch);
  // Whether the fetch's link is up. If not, it is on its way.
  bool is_ready(RegionFetch& fetch);
  // Whether it is connected for reads, or may now be.
  bool connect(RegionFetch& fetch);
  void fail(RankRoutes& routes, PlaneLink& link, SkipReason reason, Seconds silence = {});
  void watch(std::list<RegionFetch>& active);

  // A null rail is the link's own peer.
  void fail_read(RankRoutes& routes, PlaneLink& link, Rail* rail, SkipReason reason);
  void widen(const RegionFetch& fetch) { rails_.widen(fetch.region->routes(), *fetch.link); }
  void probe_passed(const Read& probe);
  // A fetch has left the link.
  void rest(PlaneLink& link);

 private:
  bool change_link(RegionFetch& fetch);
  PlaneLink* redial(RegionFetch& fetch);
  void revive(PlaneLink& link);
  void retry_better_link(const RegionFetch& fetch);
  bool make_room(PlaneLink& link);
  void watch_link(const RegionFetch& fetch);
  void time_out(RankRoutes& routes, PlaneLink& link, Seconds silence);
  void check_liveness(const std::list<RegionFetch>& active);
  bool knock(const RankRoutes& routes);
  [[nodiscard]] bool suspects_outage(const RegionFetch& fetch) const;
  [[nodiscard]] static Seconds silent_since(const RegionFetch& fetch);
  [[nodiscard]] Seconds time_left(const RegionFetch& fetch, Seconds at) const;
  [[nodiscard]] Seconds now() const { return clock_.elapsed(); }

  Router& router_;
  ReadWindow& window_;
  const RunClock& clock_;
  Seconds peer_timeout_;
  ConnectionBudget budget_;
  RailSupervisor rails_{window_, budget_, clock_, peer_timeout_};
  Clock::time_point next_retry_;
  Seconds next_watch_{};
  Seconds next_liveness_check_{};
  Seconds last_unanswered_knock_ = Seconds::min();
  std::size_t liveness_checks_ = 0;
};

}  // namespace sluice::stream
