#include "stream/transfer/transfer_engine.hpp"

namespace sluice::stream {

using namespace std::chrono_literals;

namespace {

bool is_dead_probe(const Read& probe) {
  return probe.link->health().is_down() || (probe.rail != nullptr && !probe.rail->peer);
}

}  // namespace

void TransferEngine::add(const RemoteRegionPtr& region, const StridedCopy& copy) {
  region->attach(router_);
  if (const std::byte* memory = region->memory())
    copy_strided(copy.to, memory + copy.from, copy.run, copy.axes);
  else if (RegionStore* store = region->store())
    store->copy(copy.to, copy.from, copy.run, copy.axes);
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
  if (is_stopped_) fail(ErrorCode::invalid_state, "the stream is closed");
  clock_.tick(now);
  bool moved = collect();
  links_.watch(active_);
  drop_dead_reads();
  start_fetches();
  moved |= advance_fetches();
  moved |= post_reads();
  return moved;
} catch (const std::exception&) {
  give_up();
  throw;
}

Clock::duration TransferEngine::prepare_sleep(std::vector<pollfd>& descriptors) try {
  Clock::duration longest = 20ms;
  for (ConfiguredPlane* plane : planes_in_use()) try {
      const std::optional<sluice_wait> wait = plane->context->prepare_wait();
      if (!wait) return {};
      descriptors.push_back({wait->fd, POLLIN, 0});
      if (wait->longest_sleep_us >= 0 && wait->longest_sleep_us < longest / 1us)
        longest = std::chrono::microseconds(wait->longest_sleep_us);
    } catch (const plugin::Failure& failure) {
      // Its reads are cancelled and collected as usual. Closing it at once would unmap views.
      for (const RegionFetch& fetch : active_)
        if (&fetch.link->plane() == plane)
          links_.fail(fetch.region->routes(), *fetch.link, SkipReason::from(failure));
      longest = 1ms;
    }
  // A read that was pushed back, or is to be reissued, has no event to wait for.
  if (!std::ranges::all_of(window_.reads(), &Read::in_flight))
    longest = std::min<Clock::duration>(longest, 1ms);
  return longest;
} catch (const std::exception&) {
  give_up();
  throw;
}

bool TransferEngine::is_done(Ticket ticket) const { return !unfinished_.contains(ticket); }

void TransferEngine::wait(Ticket ticket, FunctionRef<void()> check_writer) try {
  if (is_done(ticket)) return;
  awaited_ = ticket;
  put_awaited_first(waiting_);
  put_awaited_first(active_);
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
      if (is_done(ticket)) break;
      descriptors_.clear();
      const Clock::duration longest = std::min(prepare_sleep(descriptors_), wait.longest_sleep());
      sleep_on(descriptors_, longest);
    }
  }
} catch (const std::exception&) {
  give_up();
  throw;
}

void TransferEngine::cancel(Ticket ticket) {
  if (is_done(ticket)) return;
  for (RegionFetch& fetch : active_) fetch.cancelled |= fetch.ticket == ticket;
  for (auto next = waiting_.begin(); next != waiting_.end();)
    if (const auto fetch = next++; fetch->ticket == ticket) retire(waiting_, fetch);
}

void TransferEngine::stop() noexcept {
  const auto is_landed = [](const Read& read) { return !read.in_flight; };
  window_.release_if(is_landed);
  for (const Read* read : window_.reads()) {
    read->link->rule_out({SLUICE_CANCELED, {}});
    read->link->note_event(clock_.elapsed());
  }
  try {
    for (; !window_.reads().empty(); window_.release_if(is_landed)) {
      clock_.tick(Clock::now());
      if (!collect()) sleep_on({}, 1ms);
      drop_dead_reads();
    }
  } catch (const std::exception&) {
    for (; !window_.reads().empty(); window_.release_if(is_landed)) {
      ConfiguredPlane& plane = window_.reads().front()->link->plane();
      fail_plane(plane, {});
      router_.close(plane);
    }
  }
  for (Fetches* list : {&added_, &waiting_, &active_}) list->clear();
  added_by_region_.clear();
  is_stopped_ = true;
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

// What the program waits for goes before what is only read ahead.
void TransferEngine::put_awaited_first(Fetches& list) const {
  if (unfinished_.size() < 2) return;
  const auto is_awaited = [this](const RegionFetch& fetch) { return fetch.ticket == awaited_; };
  if (std::ranges::is_partitioned(list, is_awaited)) return;
  list.sort(
      [&](const RegionFetch& a, const RegionFetch& b) { return is_awaited(a) && !is_awaited(b); });
}

void TransferEngine::start_fetches() {
  if (waiting_.empty()) return;
  while (!waiting_.empty() && active_.size() < most_active_fetches) {
    active_.splice(active_.end(), waiting_, waiting_.begin());
    RegionFetch& fetch = active_.back();
    // In the region's order, neighbours can share a segment.
    if (!std::ranges::is_sorted(fetch.copies, {}, &StridedCopy::from))
      std::ranges::sort(fetch.copies, {}, &StridedCopy::from);
    fetch.cursor.start(fetch.copies);
    links_.start(fetch);
  }
  put_awaited_first(active_);
}

// The oldest first, so that one step's bytes do not wait behind a later one's.
bool TransferEngine::advance_fetches() {
  bool moved = false;
  for (auto next = active_.begin(); next != active_.end();) {
    const auto fetch = next++;
    RankRoutes& routes = fetch->region->routes();
    try {
      if (!advance(*fetch)) continue;
      if (!fetch->cancelled) routes.confirm(fetch->region->description(), *fetch->link);
      links_.rest(*fetch->link);
      retire(active_, fetch);
    } catch (const plugin::Failure& failure) {
      links_.fail(routes, *fetch->link, SkipReason::from(failure));
    }
    moved = true;
  }
  return moved;
}

// Adds the fetch's next reads, and returns whether it is finished.
bool TransferEngine::advance(RegionFetch& fetch) {
  if (fetch.cancelled) return fetch.reads == 0;
  if (fetch.reads == 0 && fetch.cursor.done() && !fetch.copies.empty()) return true;
  RemoteRegion& region = *fetch.region;
  if (!links_.is_ready(fetch) || !region.try_to_map(*fetch.link)) return false;
  if (region.memory() != nullptr && fetch.reads == 0) {
    region.routes().note_progress(*fetch.link, clock_.elapsed());
    region.routes().note_delivery();
    for (const StridedCopy& copy : fetch.copies) add(fetch.region, copy);
    return true;
  }
  if (fetch.copies.empty()) return true;
  if (!links_.connect(fetch)) return false;
  while (!fetch.cursor.done() && window_.add_read(fetch)) continue;
  links_.widen(fetch);
  return false;
}

bool TransferEngine::post_reads() {
  bool moved = false;
  const PlaneLink* pushed_back = nullptr;
  for (Read* read : window_.reads()) try {
      const LinkHealth& health = read->link->health();
      const bool may_go = read->fetch != nullptr ? health.is_up() && read->link->is_connected()
                                                 : !is_dead_probe(*read);
      if (read->in_flight || !may_go || read->link == pushed_back) continue;
      // A rail that is not there yet must not hold up the others.
      if (!window_.post(*read, clock_.elapsed()) &&
          (read->fetch != nullptr || read->rail == nullptr))
        pushed_back = read->link;
      moved |= read->in_flight && !std::exchange(read->was_posted, true);
    } catch (const plugin::Failure& failure) {
      links_.fail_read(*read->routes, *read->link, read->rail, SkipReason::from(failure));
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
  std::array<sluice_completion, 64> room{};
  std::span<sluice_completion> completions;
  try {
    completions = plane.context->poll(room);
  } catch (const plugin::Failure& failure) {
    fail_plane(plane, SkipReason::from(failure));
    return true;
  }
  // Their texts last only until the next call on the plane, so failures are acted on afterwards.
  std::vector<std::tuple<RankRoutes*, PlaneLink*, Rail*, SkipReason>> failures;
  std::vector<PlaneLink*> probed;
  bool moved = false;
  for (const sluice_completion& completion : completions) {
    Read* read = window_.completed(completion.token);
    if (read == nullptr || completion.status == SLUICE_RETRY) continue;
    moved = true;
    if (read->fetch == nullptr) probed.push_back(read->link);
    if (std::optional<SkipReason> failure = accept(*read, completion))
      failures.emplace_back(read->routes, read->link, read->rail, std::move(*failure));
    else
      window_.release(*read);
  }
  for (auto& [routes, link, rail, reason] : failures)
    links_.fail_read(*routes, *link, rail, std::move(reason));
  // The fetch that wanted a link may have been cancelled since.
  for (PlaneLink* link : probed)
    if (std::ranges::count(active_, link, &RegionFetch::link) == 0) links_.rest(*link);
  return moved;
}

// Takes in a completed read, or says why it is no good.
std::optional<SkipReason> TransferEngine::accept(const Read& read,
                                                 const sluice_completion& completion) {
  if (completion.status != SLUICE_OK)
    return SkipReason{completion.status,
                      completion.text != nullptr ? completion.text : "a read failed"};
  if (read.fetch == nullptr &&
      !read.link->finish_probe(read.batch.scratch(), read.rail, clock_.last_tick()))
    return SkipReason{SLUICE_FAILED, "a probe read did not return the writer's nonce"};
  read.batch.unpack();
  if (read.fetch == nullptr) {
    links_.probe_passed(read);
  } else {
    read.routes->note_progress(*read.link, clock_.elapsed());
    read.routes->note_delivery();
    if (read.rail != nullptr) read.rail->delivered(read.batch.bytes(), clock_.elapsed());
    read.routes->confirm_rail(*read.link);
  }
  return std::nullopt;
}

// Those that nobody wants any more. A plane that sits on one after a disconnect has to be closed.
void TransferEngine::drop_dead_reads() {
  window_.release_if([](const Read& read) {
    return !read.in_flight && (read.fetch != nullptr ? read.fetch->cancelled : is_dead_probe(read));
  });
  const auto stuck = std::ranges::find_if(window_.reads(), [this](const Read* read) {
    return read->in_flight && read->link->health().is_down() &&
           clock_.elapsed() - read->link->last_event() > 5s;
  });
  if (stuck == window_.reads().end()) return;
  ConfiguredPlane& plane = (*stuck)->link->plane();
  fail_plane(plane, {SLUICE_FAILED, "it did not complete its reads after a disconnect"});
  router_.close(plane);
}

// No completion will follow.
void TransferEngine::fail_plane(ConfiguredPlane& plane, const SkipReason& reason) {
  window_.recall(plane);
  router_.rule_out(plane, reason);
}

// For the exception in flight.
void TransferEngine::give_up() {
  stop();
  if (!failure_) failure_ = current_error();
}

std::span<ConfiguredPlane* const> TransferEngine::planes_in_use() {
  planes_.clear();
  const auto include = [this](const PlaneLink* link) {
    if (link->plane().context && !link->plane().skipped &&
        std::ranges::count(planes_, &link->plane()) == 0)
      planes_.push_back(&link->plane());
  };
  for (const RegionFetch& fetch : active_) include(fetch.link);
  for (const Read* read : window_.reads()) include(read->link);
  return planes_;
}

}  // namespace sluice::stream
