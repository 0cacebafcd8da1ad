#include "stream/transfer/link_supervisor.hpp"

namespace sluice::stream {
namespace {

using namespace std::chrono_literals;

bool takes_a_descriptor(const PlaneLink& link) {
  const host::Plane* plane = link.plane().context.get();
  return plane != nullptr && plane->has(SLUICE_TRAIT_NO_FABRIC) && !plane->can_map();
}

}  // namespace

void LinkSupervisor::start(RegionFetch& fetch) {
  fetch.started = now();
  fetch.link = &fetch.region->routes().links().front();
  if (change_link(fetch)) retry_better_link(fetch);
}

bool LinkSupervisor::is_ready(RegionFetch& fetch) {
  // A read that is still in flight could yet overwrite what the next link fetches.
  if (!fetch.link->is_choice_for(fetch.region->description()) &&
      (fetch.in_flight > 0 || !change_link(fetch)))
    return false;
  PlaneLink& link = *fetch.link;
  if (link.health().state() == LinkHealth::State::untried && connect(fetch))
    window_.add_probe(fetch.region->routes(), link, now());
  return link.health().is_up();
}

bool LinkSupervisor::connect(RegionFetch& fetch) {
  PlaneLink& link = *fetch.link;
  if (link.is_connected()) return true;
  if (takes_a_descriptor(link) && !budget_.allows_another(link.plane().connections)) {
    fetch.started = fetch.on_link_since = now();  // Waiting for its turn is no silence.
    return false;
  }
  link.connect();
  return true;
}

void LinkSupervisor::fail(RankRoutes& routes, PlaneLink& link, SkipReason reason, Seconds silence) {
  if (link.health().is_down()) return;
  const bool was_retry = !link.health().is_choice();
  const bool may_be_a_death = reason.is_failure() && reason.status != SLUICE_EXHAUSTED;
  link.fail(std::move(reason), clock_.last_tick(), silence);
  link.note_event(now());
  if (was_retry)
    next_retry_ = deadline_after(LinkHealth::shortest_back_off, clock_.last_tick());
  else if (may_be_a_death)
    knock(routes);
  else
    link.gave_way = make_room(link);
}

void LinkSupervisor::fail_read(RankRoutes& routes, PlaneLink& link, Rail* rail, SkipReason reason) {
  if (rail != nullptr)
    rails_.fail(link, *rail, reason);
  else
    fail(routes, link, std::move(reason));
}

void LinkSupervisor::watch(std::list<RegionFetch>& active) {
  if (now() < next_watch_) return;
  next_watch_ = now() + 5ms;
  for (const RegionFetch& fetch : active)
    if (fetch.link->is_choice_for(fetch.region->description())) watch_link(fetch);
  for (const Read* read : window_.reads())
    if (read->fetch == nullptr && read->rail == nullptr && now() - read->started > peer_timeout_)
      time_out(*read->routes, *read->link, now() - read->started);
  check_liveness(active);
  budget_.restore_if_due(clock_.last_tick());
}

// That is no progress of the rank's: a network may pass small packets, and drop all the others.
void LinkSupervisor::probe_passed(const Read& probe) {
  if (probe.rail != nullptr) return;
  PlaneLink& link = *probe.link;
  link.note_event(now());
  link.quickest_probe = std::min(link.quickest_probe, now() - probe.started);
  link.plane().fell_silent = false;
}

void LinkSupervisor::rest(PlaneLink& link) {
  if (link.load.reads == 0 && takes_a_descriptor(link) &&
      !budget_.allows_keeping(link.plane().connections))
    link.hang_up();
}

// False while the fetch has to wait for a redial.
bool LinkSupervisor::change_link(RegionFetch& fetch) {
  for (PlaneLink& link : fetch.region->routes().links()) {
    if (!link.gave_way || !link.health().is_down() || !link.health().may_recover()) continue;
    if (link.load.in_flight > 0) return false;
    link.gave_way = false;
    revive(link);
  }
  PlaneLink* link = router_.choose(fetch.region->routes(), fetch.region->description());
  if (link == nullptr) link = redial(fetch);
  if (link == nullptr) return false;
  window_.move(fetch, *link);
  fetch.on_link_since = now();
  return true;
}

// No link is left. Unless the rank is dead, or is there and will not serve, that is an outage.
PlaneLink* LinkSupervisor::redial(RegionFetch& fetch) {
  constexpr int most_refusals = 2;
  RankRoutes& routes = fetch.region->routes();
  const wire::Region& region = fetch.region->description();
  // No knock gets beyond a proxy, to tell its outage from a mistake.
  PlaneLink* link = routes.worth_redialling(region, suspects_outage(fetch) || router_.has_proxy());
  if (link != nullptr && time_left(fetch, now()) > 0s) {
    const bool was_silent = link->last_failure().status == SLUICE_CANCELED;
    if (link->load.in_flight > 0 || !link->health().is_down() ||
        (!was_silent && routes.has_redialled() && now() < link->last_event() + 0.2s))
      return nullptr;
    const bool was_refused = knock(routes) && !was_silent;
    if (routes.count_redial(was_refused) <= most_refusals) {
      revive(*link);
      return link;
    }
  }
  const Error error = routes.give_up(region);
  if (error.code() != ErrorCode::resource_exhausted) router_.require_alive(routes);
  throw Error(error);
}

void LinkSupervisor::revive(PlaneLink& link) {
  window_.release_if([&](const Read& read) { return read.link == &link && read.fetch == nullptr; });
  link.redial();
}

// No fetch waits for a retry. There is one at a time, so that a dead fabric costs little however
// many ranks it led to.
void LinkSupervisor::retry_better_link(const RegionFetch& fetch) {
  RankRoutes& routes = fetch.region->routes();
  PlaneLink* link = routes.due_for_retry(*fetch.link, clock_.last_tick());
  if (link == nullptr || link->load.reads > 0 || clock_.last_tick() < next_retry_) return;
  const auto is_retry = [](const Read* read) {
    return read->link->health().state() == LinkHealth::State::retrying;
  };
  if (std::ranges::none_of(window_.reads(), is_retry)) window_.add_probe(routes, *link, now());
}

// Whether the link's failure was for want of descriptors that other links can give up.
bool LinkSupervisor::make_room(PlaneLink& link) {
  ConfiguredPlane& plane = link.plane();
  if (link.last_failure().status != SLUICE_EXHAUSTED || !takes_a_descriptor(link)) return false;
  const bool was_alone = plane.connections == 0 && !budget_.allows_another(1);
  budget_.shrink(std::max<std::size_t>(plane.connections, 1), clock_.last_tick());
  router_.hang_up_idle_links(plane);
  return !was_alone;
}

// All the links to a silent rank share one PeerTimeoutSecs between them. A dead fabric costs that
// once, and not again for every writer rank.
void LinkSupervisor::watch_link(const RegionFetch& fetch) {
  RankRoutes& routes = fetch.region->routes();
  PlaneLink& link = *fetch.link;
  rails_.watch(routes, link);
  const Seconds since = std::max(fetch.on_link_since, link.last_event());
  const Seconds silence = now() - since;
  if (silence < 10ms) return;
  const std::optional<bool> has_received = link.has_received();
  if (has_received.value_or(false))
    return link.has_received_data() ? routes.note_progress(link, now()) : link.note_event(now());

  const std::size_t choices = routes.choices(fetch.region->description());
  Seconds patience = time_left(fetch, since) / static_cast<double>(choices);
  if (choices > 1 && link.plane().fell_silent) patience = std::min<Seconds>(patience, 1s);
  // After an outage TCP may sit out its back-off for as long again, where a new connection works.
  // On a fabric, a redial disturbs the reads from other ranks, so it needs more than a silence.
  const Seconds time_to_connect = link.health().was_up() ? 2 * link.quickest_probe : 0s;
  const bool is_cheap_to_redial = link.health().was_up() && takes_a_descriptor(link);
  if (choices == 1 && has_received && (is_cheap_to_redial || suspects_outage(fetch)))
    patience = std::min(patience, std::max<Seconds>({peer_timeout_ / 10, 1s, time_to_connect}));
  if (silence > patience)
    time_out(routes, link, now() - (choices == 1 ? silent_since(fetch) : since));
}

void LinkSupervisor::time_out(RankRoutes& routes, PlaneLink& link, Seconds silence) {
  const std::string text =
      fmt::format("no answer for {:.1f} s, its share of PeerTimeoutSecs", silence.count());
  fail(routes, link, {SLUICE_CANCELED, text}, silence);
}

// Takes the silent ranks in turn.
void LinkSupervisor::check_liveness(const std::list<RegionFetch>& active) {
  constexpr Seconds suspicious_silence = 0.5s;
  if (active.empty() || now() < next_liveness_check_) return;
  const auto turn = static_cast<std::ptrdiff_t>(++liveness_checks_ % active.size());
  const RegionFetch& fetch = *std::next(active.begin(), turn);
  if (now() - silent_since(fetch) < suspicious_silence) return;
  // A knock may take 0.1 s, in which nothing else moves.
  next_liveness_check_ = now() + 0.25s;
  knock(fetch.region->routes());
}

bool LinkSupervisor::knock(const RankRoutes& routes) {
  // In an outage each knock takes its full time, and there may be a hundred ranks to ask.
  if (now() < last_unanswered_knock_ + 0.2s) return false;
  if (router_.require_alive(routes)) return true;
  if (router_.can_knock()) last_unanswered_knock_ = now();
  return false;
}

// A link that never worked may be misconfigured, which should be said soon. But a network that
// answered a knock at first, and now does not, is down.
bool LinkSupervisor::suspects_outage(const RegionFetch& fetch) const {
  return last_unanswered_knock_ >= silent_since(fetch);
}

Seconds LinkSupervisor::silent_since(const RegionFetch& fetch) {
  return std::max(fetch.started, fetch.region->routes().last_progress());
}

Seconds LinkSupervisor::time_left(const RegionFetch& fetch, Seconds at) const {
  return 0.95 * peer_timeout_ - std::max(at - silent_since(fetch), Seconds(0));
}

}  // namespace sluice::stream
