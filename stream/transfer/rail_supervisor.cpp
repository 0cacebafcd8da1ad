#include "stream/transfer/rail_supervisor.hpp"

namespace sluice::stream {

void RailSupervisor::widen(RankRoutes& routes, PlaneLink& link) {
  if (link.load.bytes <= Rails::stripe) return;
  for (Rail& rail : link.all_rails()) try {
      const bool is_due = rail.health.state() == LinkHealth::State::untried ||
                          rail.health.retry_is_due(clock_.last_tick());
      if (is_due && rail.in_flight() == 0 && budget_.allows_keeping(link.plane().connections + 1))
        window_.add_probe(routes, link, clock_.elapsed(), &rail);
    } catch (const plugin::Failure&) {
      link.rails().fail(rail, clock_.last_tick(), {});
    }
}

void RailSupervisor::fail(PlaneLink& link, Rail& rail, const SkipReason& reason, Seconds silence) {
  if (!rail.peer) return;  // These are the last completions of one that has gone.
  if (rail.health.is_up()) {
    link.rails().untold_failure = reason.text;
    link.note_event(clock_.elapsed());  // The others have yet to be given its reads.
  }
  link.rails().fail(rail, clock_.last_tick(), silence);
}

// A rail gets half the patience of a link that is cheap to dial again, so that it goes first.
void RailSupervisor::watch(RankRoutes& routes, PlaneLink& link) {
  const Seconds now = clock_.elapsed();
  for (Rail& rail : link.rails().known()) {
    if (!rail.peer || rail.in_flight() == 0) continue;
    const bool is_up = rail.health.is_up();
    const Seconds patience = is_up ? std::max(peer_timeout_ / 20, Seconds(0.5)) : peer_timeout_;
    if (link.rails().has_received(rail, now)) {
      if (is_up) routes.note_progress(link, now);
    } else if (const Seconds silence = rail.silence(now); silence > patience) {
      fail(link, rail, {SLUICE_CANCELED, fmt::format("no answer for {:.1f} s", silence.count())},
           silence);
    }
  }
}

}  // namespace sluice::stream
