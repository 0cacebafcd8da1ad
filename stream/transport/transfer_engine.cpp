#include "stream/transport/transfer_engine.hpp"

namespace sluice::stream {

using namespace std::chrono_literals;

void TransferEngine::add(const RemoteRegionPtr& region, const StridedCopy& copy) {
  region->attach(router_);
  if (const std::byte* memory = region->memory())
    copy_strided(copy.to, memory + copy.from, copy.run, copy.axes);
  else
    fetch_for(region).copies.push_back(copy);
}

void TransferEngine::add_mapping(const RemoteRegionPtr& region) {
  region->attach(router_);
  if (region->memory() == nullptr && region->may_map()) fetch_for(region);
}

TransferEngine::Ticket TransferEngine::submit() {
  const Ticket ticket = ++last_ticket_;
  if (added_.empty()) return ticket;
  unfinished_.emplace(ticket, added_.size());
  for (RegionFetch& fetch : added_) {
    fetch.ticket = ticket;
    added_by_region_.erase(fetch.region.get());
  }
  waiting_.splice(waiting_.end(), added_);
  return ticket;
}

bool TransferEngine::progress(Clock::time_point now) try {
  if (failure_) throw Error(*failure_);
  clock_.tick(now);
  start_fetches();
  bool moved = advance_fetches();
  moved |= post_reads();
  moved |= collect();
  watch_for_stalls();
  drop_dead_reads();
  return moved;
} catch (const std::exception&) {
  give_up();
  throw;
}

bool TransferEngine::is_done(Ticket ticket) const {
  return !failure_ && !unfinished_.contains(ticket);
}

void TransferEngine::wait(Ticket ticket, FunctionRef<void()> check_writer) try {
  if (is_done(ticket)) return;
  const auto what = [this] {
    const RegionFetch& fetch = active_.front();
    return fmt::format("data from {} over {}", fetch.region->routes().name(),
                       fetch.link->plane().name);
  };
  for (Wait wait(log_, what); !is_done(ticket);) {
    if (progress(Clock::now())) {
      wait.progressed();
    } else if (!wait.spin()) {
      check_writer();
      sleep(wait.longest_sleep());
    }
  }
} catch (const std::exception&) {
  give_up();
  throw;
}

void TransferEngine::cancel(Ticket ticket) {
  for (RegionFetch& fetch : active_) fetch.cancelled |= fetch.ticket == ticket;
  for (auto next = waiting_.begin(); next != waiting_.end();)
    if (const auto fetch = next++; fetch->ticket == ticket) retire(waiting_, fetch);
}

RegionFetch& TransferEngine::fetch_for(const RemoteRegionPtr& region) {
  if (!added_.empty() && added_.back().region == region) return added_.back();
  if (spare_.empty()) spare_.emplace_back();
  const auto [entry, is_new] = added_by_region_.try_emplace(region.get(), &spare_.front());
  RegionFetch& fetch = *entry->second;
  if (!is_new) return fetch;
  added_.splice(added_.end(), spare_, spare_.begin());
  fetch.region = region;
  fetch.copies.clear();
  fetch.link = nullptr;
  fetch.cancelled = false;
  return fetch;
}

void TransferEngine::start_fetches() {
  while (!waiting_.empty() && active_.size() < most_active_fetches) {
    active_.splice(active_.end(), waiting_, waiting_.begin());
    RegionFetch& fetch = active_.back();
    fetch.started = now();
    // In the region's order, neighbours can share a segment.
    if (!std::ranges::is_sorted(fetch.copies, {}, &StridedCopy::from))
      std::ranges::sort(fetch.copies, {}, &StridedCopy::from);
    change_link(fetch);
    retry_better_link(fetch);
  }
}

bool TransferEngine::advance_fetches() {
  bool moved = false;
  for (auto next = active_.begin(); next != active_.end();) {
    const auto fetch = next++;
    try {
      if (!advance(*fetch)) continue;
      if (!fetch->cancelled)
        fetch->region->routes().confirm(fetch->region->description(), *fetch->link);
      retire(active_, fetch);
    } catch (const plugin::Failure& failure) {
      fail_link(fetch->region->routes(), *fetch->link, SkipReason::from(failure));
    }
    moved = true;
  }
  return moved;
}

// Claims the fetch's next reads, and returns whether it is finished.
bool TransferEngine::advance(RegionFetch& fetch) {
  if (fetch.cancelled) return fetch.reads == 0;
  if (!fetch.link->health().is_choice()) {
    // A read that is still in flight could yet overwrite what the next link fetches.
    if (fetch.reads > 0) return false;
    change_link(fetch);
  }
  RemoteRegion& region = *fetch.region;
  PlaneLink& link = *fetch.link;
  if (link.health().state() == LinkHealth::State::untried) start_probe(region.routes(), link);
  if (!link.health().is_up() || !region.try_to_map(link)) return false;
  if (region.memory() != nullptr && fetch.reads == 0) {
    region.routes().note_progress(link, now());
    for (const StridedCopy& copy : fetch.copies) add(fetch.region, copy);
    return true;
  }
  const std::size_t share = std::min<std::size_t>(ReadWindow::most_reads / active_.size(), 8);
  while (fetch.reads < share && !fetch.cursor.done() && window_.has_room())
    window_.claim(fetch).batch.fill(fetch.cursor, link.plane().context->merge_below());
  return fetch.reads == 0 && fetch.cursor.done();
}

void TransferEngine::change_link(RegionFetch& fetch) {
  fetch.link = &router_.choose(fetch.region->routes(), fetch.region->description());
  fetch.on_link_since = now();
  fetch.cursor.start(fetch.copies);
}

void TransferEngine::start_probe(RankRoutes& routes, PlaneLink& link) {
  Read* probe = window_.claim_probe(routes, link);
  if (probe == nullptr) return;
  probe->started = now();
  probe->batch.fill_with_start(link.start_probe());
}

// No fetch waits for a retry. There is one at a time, so that a dead fabric costs little however
// many ranks it led to.
void TransferEngine::retry_better_link(const RegionFetch& fetch) {
  RankRoutes& routes = fetch.region->routes();
  PlaneLink* link = routes.due_for_retry(*fetch.link, clock_.last_tick());
  const auto is_in_the_way = [link](const Read* read) {
    return read->link == link || read->link->health().state() == LinkHealth::State::retrying;
  };
  if (link != nullptr && clock_.last_tick() >= next_retry_ &&
      std::ranges::none_of(window_.reads(), is_in_the_way))
    start_probe(routes, *link);
}

bool TransferEngine::post_reads() {
  bool moved = false;
  const PlaneLink* pushed_back = nullptr;
  for (Read* read : window_.reads()) try {
      if (read->in_flight || read->link == pushed_back ||
          read->link->health().state() == LinkHealth::State::down)
        continue;
      if (!window_.post(*read)) pushed_back = read->link;
      moved |= read->in_flight && !std::exchange(read->was_posted, true);
    } catch (const plugin::Failure& failure) {
      fail_link(*read->routes, *read->link, SkipReason::from(failure));
      moved = true;
    }
  return moved;
}

void TransferEngine::retire(Fetches& list, Fetches::iterator fetch) {
  const auto ticket = unfinished_.find(fetch->ticket);
  if (--ticket->second == 0) unfinished_.erase(ticket);
  fetch->region.reset();
  spare_.splice(spare_.begin(), list, fetch);
}

bool TransferEngine::collect() {
  bool moved = false;
  for (ConfiguredPlane* plane : planes_in_use()) moved |= collect_from(*plane);
  return moved;
}

bool TransferEngine::collect_from(ConfiguredPlane& plane) {
  std::array<sluice_completion, ReadWindow::most_reads> room{};
  std::span<sluice_completion> completions;
  try {
    completions = plane.context->poll(room);
  } catch (const plugin::Failure& failure) {
    fail_plane(plane, SkipReason::from(failure));
    return true;
  }
  // Their texts last only until the next call on the plane, so failures are acted on afterwards.
  std::vector<std::tuple<RankRoutes*, PlaneLink*, SkipReason>> failures;
  bool moved = false;
  for (const sluice_completion& completion : completions) {
    Read* read = window_.completed(completion.token);
    if (read == nullptr || completion.status == SLUICE_RETRY) continue;
    moved = true;
    if (std::optional<SkipReason> failure = accept(*read, completion))
      failures.emplace_back(read->routes, read->link, std::move(*failure));
    window_.release(*read);
  }
  for (auto& [routes, link, reason] : failures) fail_link(*routes, *link, std::move(reason));
  return moved;
}

// Takes in a completed read, or says why it is no good.
std::optional<SkipReason> TransferEngine::accept(const Read& read,
                                                 const sluice_completion& completion) {
  if (completion.status != SLUICE_OK)
    return SkipReason{completion.status,
                      completion.text != nullptr ? completion.text : "a read failed"};
  if (read.fetch == nullptr && !read.link->finish_probe(read.batch.scratch(), clock_.last_tick()))
    return SkipReason{SLUICE_FAILED, "a probe read did not return the writer's nonce"};
  read.batch.unpack();
  read.routes->note_progress(*read.link, now());
  return std::nullopt;
}

void TransferEngine::fail_link(RankRoutes& routes, PlaneLink& link, SkipReason reason,
                               Seconds silence) {
  if (link.health().state() == LinkHealth::State::down) return;
  const bool was_retry = !link.health().is_choice();
  const bool may_be_a_death = reason.is_failure() && reason.status != SLUICE_EXHAUSTED;
  link.fail(std::move(reason), clock_.last_tick(), silence);
  link.note_event(now());
  if (was_retry)
    next_retry_ = deadline_after(LinkHealth::shortest_back_off, clock_.last_tick());
  else if (may_be_a_death)
    router_.require_alive(routes);
}

// No completion will follow.
void TransferEngine::fail_plane(ConfiguredPlane& plane, const SkipReason& reason) {
  window_.release_if([&](const Read& read) { return &read.link->plane() == &plane; });
  router_.rule_out(plane, reason);
}

void TransferEngine::watch_for_stalls() {
  const auto time_out = [this](RankRoutes& routes, PlaneLink& link, Seconds silence) {
    const std::string text =
        fmt::format("no answer for {:.1f} s, its share of PeerTimeoutSecs", silence.count());
    fail_link(routes, link, {SLUICE_CANCELED, text}, silence);
  };
  for (const RegionFetch& fetch : active_) {
    if (!fetch.link->health().is_choice()) continue;
    const Seconds silent_since = std::max(fetch.on_link_since, fetch.link->last_event());
    const Seconds silence = now() - silent_since;
    if (silence >= 10ms && silence > patience(fetch, silent_since))
      time_out(fetch.region->routes(), *fetch.link, silence);
  }
  for (const Read* read : window_.reads())
    if (read->fetch == nullptr && now() - read->started > peer_timeout_)
      time_out(*read->routes, *read->link, now() - read->started);
  check_liveness();
}

// All the links to a silent rank share one PeerTimeoutSecs between them. A dead fabric costs that
// once, and not again for every writer rank.
Seconds TransferEngine::patience(const RegionFetch& fetch, Seconds link_silent_since) const {
  const RankRoutes& routes = fetch.region->routes();
  const Seconds spent = link_silent_since - std::max(fetch.started, routes.last_progress());
  const Seconds left = 0.95 * peer_timeout_ - std::max(spent, Seconds(0));
  const std::size_t choices = routes.choices(fetch.region->description());
  const Seconds share = left / static_cast<double>(choices);
  return fetch.link->plane().fell_silent && choices > 1 ? std::min<Seconds>(share, 1s) : share;
}

// Takes the silent ranks in turn.
void TransferEngine::check_liveness() {
  constexpr Seconds suspicious_silence = 0.5s;
  if (active_.empty() || now() < next_liveness_check_) return;
  const auto turn = static_cast<std::ptrdiff_t>(++liveness_checks_ % active_.size());
  const RegionFetch& fetch = *std::next(active_.begin(), turn);
  const RankRoutes& routes = fetch.region->routes();
  if (now() - std::max(fetch.started, routes.last_progress()) < suspicious_silence) return;
  next_liveness_check_ = now() + suspicious_silence / static_cast<double>(active_.size());
  router_.require_alive(routes);
}

// Those of links that are down. A plane that sits on one has to be closed.
void TransferEngine::drop_dead_reads() {
  const auto is_dead = [](const Read& read) {
    return read.link->health().state() == LinkHealth::State::down;
  };
  window_.release_if([&](const Read& read) { return is_dead(read) && !read.in_flight; });
  const auto stuck = std::ranges::find_if(window_.reads(), [&](const Read* read) {
    return is_dead(*read) && now() - read->link->last_event() > 5s;
  });
  if (stuck == window_.reads().end()) return;
  ConfiguredPlane& plane = (*stuck)->link->plane();
  fail_plane(plane, {SLUICE_FAILED, "it did not complete its reads after a disconnect"});
  router_.close(plane);
}

void TransferEngine::sleep(Clock::duration longest) {
  descriptors_.clear();
  for (ConfiguredPlane* plane : planes_in_use()) try {
      const std::optional<sluice_wait> wait = plane->context->prepare_wait();
      if (!wait) return;
      descriptors_.push_back({wait->fd, POLLIN, 0});
      if (wait->longest_sleep_us >= 0 && wait->longest_sleep_us < longest / 1us)
        longest = std::chrono::microseconds(wait->longest_sleep_us);
    } catch (const plugin::Failure& failure) {
      // Its reads are cancelled and collected as usual. Closing it at once would unmap views.
      for (const RegionFetch& fetch : active_)
        if (&fetch.link->plane() == plane)
          fail_link(fetch.region->routes(), *fetch.link, SkipReason::from(failure));
      longest = 1ms;
    }
  // A read that was pushed back, or is to be reissued, has no event to wait for.
  if (!std::ranges::all_of(window_.reads(), &Read::in_flight))
    longest = std::min<Clock::duration>(longest, 1ms);
  sleep_on(descriptors_, std::min<Clock::duration>(longest, 20ms));
}

// For the exception in flight.
void TransferEngine::give_up() {
  abort();
  if (!failure_) failure_ = current_error();
}

// Makes sure that no plane touches a destination again.
void TransferEngine::abort() noexcept {
  window_.release_if([](const Read& read) { return !read.in_flight; });
  for (const Read* read : window_.reads()) {
    read->link->rule_out({SLUICE_CANCELED, {}});
    read->link->note_event(now());
  }
  try {
    while (!window_.reads().empty()) {
      clock_.tick(Clock::now());
      if (!collect()) sleep_on({}, 1ms);
      drop_dead_reads();
    }
  } catch (const std::exception&) {
    while (!window_.reads().empty()) {
      ConfiguredPlane& plane = window_.reads().front()->link->plane();
      fail_plane(plane, {});
      router_.close(plane);
    }
  }
  for (Fetches* list : {&added_, &waiting_, &active_}) list->clear();
  added_by_region_.clear();
}

std::span<ConfiguredPlane* const> TransferEngine::planes_in_use() {
  planes_.clear();
  const auto include = [this](const PlaneLink* link) {
    if (link != nullptr && !link->plane().skipped &&
        std::ranges::count(planes_, &link->plane()) == 0)
      planes_.push_back(&link->plane());
  };
  for (const RegionFetch& fetch : active_) include(fetch.link);
  for (const Read* read : window_.reads()) include(read->link);
  return planes_;
}

}  // namespace sluice::stream
