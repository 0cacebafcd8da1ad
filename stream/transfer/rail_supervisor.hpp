// Opens a link's rails once it has much to read, and gives up on those that fail or fall silent.
#pragma once

#include "stream/transfer/connection_budget.hpp"
#include "stream/transfer/read_window.hpp"

namespace sluice::stream {

class RailSupervisor {
 public:
  RailSupervisor(ReadWindow& window, const ConnectionBudget& budget, const RunClock& clock,
                 Seconds peer_timeout)
      : window_(window), budget_(budget), clock_(clock), peer_timeout_(peer_timeout) {}

  // Of a link that is up. No read waits for these probes.
  void widen(RankRoutes& routes, PlaneLink& link);
  void fail(PlaneLink& link, Rail& rail, const SkipReason& reason, Seconds silence = {});
  void watch(RankRoutes& routes, PlaneLink& link);

 private:
  ReadWindow& window_;
  const ConnectionBudget& budget_;
  const RunClock& clock_;
  Seconds peer_timeout_;
};

}  // namespace sluice::stream
