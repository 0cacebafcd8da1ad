#include "control/collective/rank_health.hpp"

namespace sluice::control {
namespace {

// Neighbours start within moments of each other, and send their first beats at once.
constexpr Seconds time_to_be_heard{5};
// Nobody is left to repeat the last beat.
constexpr int copies_of_last_beat = 3;

}  // namespace

RankHealth::RankHealth(std::uint32_t rank, std::vector<Neighbour> neighbours, Seconds timeout)
    : timeout_(timeout),
      interval_(std::clamp(timeout / 20, Seconds(0.01), Seconds(1))),
      own_{.rank = rank} {
  for (Neighbour& neighbour : neighbours) peers_.push_back({std::move(neighbour)});
}

void RankHealth::entered_exchange(std::uint64_t exchanges, Call::Kind call) {
  own_.exchanges = exchanges;
  own_.call = call;
  entered_previous_at_ = std::exchange(entered_at_, now_);
}

// Every rank has reported since this one entered the exchange before. So if a neighbour was already
// silent by then, it is its beats that are lost.
void RankHealth::finished_exchange() {
  for (Peer& peer : peers_)
    if (entered_previous_at_ - peer.heard > timeout_ / 4) peer.last.reset();
}

void RankHealth::heard(const Beat& beat, Seconds now) {
  now_ = now;
  const auto peer =
      std::ranges::find(peers_, beat.from, [](const Peer& each) { return each.neighbour.rank; });
  if (peer == peers_.end() || beat.to != own_.rank) return;
  if (beat.sequence <= peer->sequence) return;
  peer->sequence = beat.sequence;
  peer->last = beat;
  peer->heard = now;
  if (beat.heard_at == Beat::nowhere) peer->due = now;
  learn(beat.absence);
}

void RankHealth::advance(Seconds now, Sender send) {
  now_ = now;
  for (const Peer& peer : peers_)
    if (peer.last && now - peer.heard >= timeout_)
      learn({.kind = Absence::silent, .rank = peer.neighbour.rank, .host = peer.neighbour.host});
  for (Peer& peer : peers_)
    if (now >= peer.due) beat(peer, send);
}

void RankHealth::leave(std::uint64_t exchanges, const HostName& host, Sender send) {
  learn({Absence::left, own_.rank, exchanges, host});
  for (int copy = 0; copy < copies_of_last_beat; ++copy)
    for (Peer& peer : peers_) beat(peer, send);
}

// A RunClock counts only short gaps.
Seconds RankHealth::tick() const { return std::min(interval_, Seconds(0.1)); }

bool RankHealth::absence_is_old() const {
  return absence_.kind == Absence::silent ||
         (absence_.kind == Absence::left && now_ - absent_since_ >= timeout_);
}

Progress RankHealth::slowest() const {
  Progress result = own_;
  for (const Peer& peer : peers_)
    if (is_heard_child(peer) && peer.last->slowest.exchanges < result.exchanges)
      result = peer.last->slowest;
  return result;
}

Progress RankHealth::fastest() const {
  Progress result = own_;
  for (const Peer& peer : peers_)
    if (is_heard_child(peer) && peer.last->fastest.exchanges > result.exchanges)
      result = peer.last->fastest;
  return result;
}

// Above the highest gap, beats get through, so rank 0 always learns of one.
Gap RankHealth::gap() const {
  for (const Peer& peer : peers_) {
    if (!peer.last && now_ - peer.heard >= time_to_be_heard)
      return {own_.rank, peer.neighbour.rank};
    if (is_heard_child(peer) && peer.last->gap) return peer.last->gap;
  }
  return {};
}

void RankHealth::learn(const Absence& absence) {
  if (absence_.kind != Absence::none || absence.kind == Absence::none) return;
  absence_ = absence;
  absent_since_ = now_;
  for (Peer& peer : peers_) peer.due = now_;
}

// A beat goes to the address at which the neighbour hears this rank. When in doubt it goes to all,
// and often, so that neither one network's failure nor an outage that ends in time is a death.
void RankHealth::beat(Peer& peer, Sender send) {
  const bool is_in_touch = peer.last && !is_overdue(peer);
  const std::uint32_t known = is_in_touch ? peer.last->heard_at : Beat::nowhere;
  Beat beat{.from = own_.rank,
            .to = peer.neighbour.rank,
            .sequence = ++sequence_,
            .heard_at = is_in_touch ? peer.last->sent_to : Beat::nowhere,
            .absence = absence_,
            .slowest = slowest(),
            .fastest = fastest(),
            .gap = gap()};
  for (; beat.sent_to < peer.neighbour.addresses.size(); ++beat.sent_to)
    if (known == Beat::nowhere || known == beat.sent_to) send(peer.neighbour, beat);
  peer.due = now_ + (is_overdue(peer) && absence_.kind == Absence::none ? tick() : interval_);
}

bool RankHealth::is_overdue(const Peer& peer) const {
  return peer.last && now_ - peer.heard > 3 * interval_;
}

bool RankHealth::is_heard_child(const Peer& peer) const {
  return peer.last && peer.neighbour.rank > own_.rank;
}

}  // namespace sluice::control
