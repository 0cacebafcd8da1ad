#include "stream/transport/transfer_engine.hpp"

#include <algorithm>

namespace sluice::stream {

using namespace std::chrono_literals;
using control::Seconds;
using State = Link::State;

void TransferEngine::reach(RemoteRegion& region) {
  if (region.memory() == nullptr && Router::may_map(region)) job_for(region);
}

void TransferEngine::copy(RemoteRegion& region, const StridedCopy& task) {
  if (const std::byte* memory = region.memory())
    copy_strided(task.to, memory + task.from, task.run, task.axes);
  else
    job_for(region).tasks.push_back(task);
}

void TransferEngine::run(FunctionRef<void()> check_writer) {
  if (job_count_ == 0) return;
  try {
    pump(check_writer);
  } catch (...) {
    abort();
    throw;
  }
  job_count_ = 0;
}

TransferEngine::Job& TransferEngine::job_for(RemoteRegion& region) {
  if (region.job) return jobs_[*region.job];
  if (job_count_ == jobs_.size()) jobs_.emplace_back();
  Job& job = jobs_[job_count_];
  job.region = &region;
  job.tasks.clear();
  job.link = nullptr;
  job.done = false;
  region.job = job_count_++;
  return job;
}

void TransferEngine::pump(FunctionRef<void()> check_writer) {
  const auto what = [this] {
    const Job& job = *active_.front();
    return fmt::format("data from {} over {}", describe(*job.region->path), job.link->slot->name);
  };
  control::Wait wait(log_, what);
  last_tick_ = control::Clock::now();
  for (std::size_t next = 0; next < job_count_ || !active_.empty();) {
    for (; next < job_count_ && active_.size() < most_active_jobs; ++next) {
      Job& job = *active_.emplace_back(&jobs_[next]);
      job.region->job.reset();
      job.started = now_;
      // In the region's order, neighbours can share a segment.
      if (!std::ranges::is_sorted(job.tasks, {}, &StridedCopy::from))
        std::ranges::sort(job.tasks, {}, &StridedCopy::from);
    }
    bool moved = false;
    for (Job* job : active_) moved |= advance(*job);
    std::erase_if(active_, [](const Job* job) { return job->done; });
    moved |= collect();
    watch_for_stalls();
    if (moved) {
      wait.progressed();
    } else if (!wait.spin()) {
      check_writer();
      sleep(wait.longest_sleep());
    }
  }
}

// Does what can be done without waiting, and returns whether there was anything.
bool TransferEngine::advance(Job& job) {
  if (job.link == nullptr || job.link->state == State::down) {
    release_unsent(job);
    // A read that is still in flight could yet overwrite what the next link fetches.
    if (job.reads > 0) return false;
    job.link = &router_.choose(*job.region);
    job.on_link_since = now_;
    job.cursor.start(job.tasks);
  }
  Link& link = *job.link;
  try {
    if (link.state == State::connected) {
      Read& probe = claim(job);
      probe.is_probe = true;
      probe.batch.fill_with_start(
          std::min<std::uint64_t>(job.region->path->writer->nonce()->size(), 64));
      link.state = State::probing;
    }
    if (link.state == State::up && link.mapper && !job.region->unmappable) {
      if (!map(job)) return false;
    } else if (const bool issued = issue(job);
               link.state != State::up || job.reads > 0 || !job.cursor.done()) {
      return issued;
    } else {
      job.done = true;
    }
  } catch (const plugin::Failure& failure) {
    fail_link(job, SkipReason::from(failure));
  }
  if (job.done) router_.confirm(*job.region, link);
  return true;
}

// False while the mapping is on its way.
bool TransferEngine::map(Job& job) {
  RemoteRegion& region = *job.region;
  Link& link = *job.link;
  std::optional<ByteView> memory;
  try {
    memory = link.plane().map(link.mapper, *region.key(link));
  } catch (const plugin::Failure& failure) {
    if (failure.status() != SLUICE_UNAVAILABLE) throw;
    return region.unmappable = true;
  }
  if (!memory) return false;
  if (memory->size() < region.description->size())
    throw plugin::Failure(SLUICE_FAILED, "the mapping is smaller than the region");
  region.mapping = memory->data();
  region.mapped_by = &link;
  note_progress(job);
  for (const StridedCopy& task : job.tasks) copy(region, task);
  return job.done = true;
}

bool TransferEngine::issue(Job& job) {
  Link& link = *job.link;
  // The shares never add up to more than there are, so no job waits for another's reads.
  const std::size_t share = std::min<std::size_t>(most_reads / active_.size(), 8);
  const auto submit = [&](Read& read) {
    if (!link.peer) link.connect();
    const ByteView key = read.is_probe ? wire::bytes(link.offer->key()) : *job.region->key(link);
    read.in_flight = link.plane().read(link.peer, key, read.batch.segments(),
                                       static_cast<std::uint64_t>(&read - reads_.data()));
    return read.in_flight;
  };
  for (Read& read : reads_)
    if (read.job == &job && !read.in_flight && !submit(read)) return false;
  bool issued = false;
  while (link.state == State::up && job.reads < share && !job.cursor.done()) {
    Read& read = claim(job);
    read.batch.fill(job.cursor, link.plane().merge_below());
    if (!submit(read)) break;
    issued = true;
  }
  return issued;
}

TransferEngine::Read& TransferEngine::claim(Job& job) {
  Read& read = *std::ranges::find(reads_, nullptr, &Read::job);
  read.job = &job;
  read.is_probe = false;
  ++job.reads;
  return read;
}

void TransferEngine::release(Read& read) {
  read.in_flight = false;
  --std::exchange(read.job, nullptr)->reads;
}

void TransferEngine::release_unsent(const Job& job) {
  for (Read& read : reads_)
    if (read.job == &job && !read.in_flight) release(read);
}

bool TransferEngine::collect() {
  tick();
  bool moved = false;
  for (ConfiguredPlane* slot : planes_in_use()) moved |= collect_from(*slot);
  return moved;
}

bool TransferEngine::collect_from(ConfiguredPlane& slot) {
  std::array<sluice_completion, most_reads> room{};
  std::span<sluice_completion> completions;
  try {
    completions = slot.plane->poll(room);
  } catch (const plugin::Failure& failure) {
    fail_plane(slot, SkipReason::from(failure), /*close=*/false);
    return true;
  }
  // Their texts last only until the next call on the plane, so failures are acted on afterwards.
  std::vector<std::pair<Job*, SkipReason>> failures;
  bool moved = false;
  for (const sluice_completion& completion : completions) {
    if (completion.token >= most_reads || !reads_[completion.token].in_flight) continue;
    Read& read = reads_[completion.token];
    Job& job = *read.job;
    if (completion.status == SLUICE_RETRY) {
      read.in_flight = false;
      continue;
    }
    moved = true;
    if (completion.status != SLUICE_OK)
      failures.emplace_back(
          &job, SkipReason{completion.status,
                           completion.text != nullptr ? completion.text : "a read failed"});
    else if (!accept(read))
      failures.emplace_back(
          &job, SkipReason{SLUICE_FAILED, "a probe read did not return the writer's nonce"});
    release(read);
  }
  for (auto& [job, refusal] : failures) fail_link(*job, std::move(refusal));
  return moved;
}

// Takes in a read that has succeeded. False if it is a probe that brought the wrong bytes.
bool TransferEngine::accept(const Read& read) {
  const Job& job = *read.job;
  if (read.is_probe) {
    if (!control::same_bytes(read.batch.scratch(), wire::bytes(job.region->path->writer->nonce())))
      return false;
    Link& link = *job.link;
    link.was_up = true;
    if (link.state == State::probing) {
      link.state = State::up;
      if (link.plane().can_map()) link.mapper = std::move(link.peer);
    }
  }
  read.batch.unpack();
  note_progress(job);
  return true;
}

void TransferEngine::note_progress(const Job& job) {
  job.link->last_progress = job.region->path->last_progress = now_;
  job.link->slot->fell_silent = false;
}

void TransferEngine::fail_link(Job& job, SkipReason refusal) {
  if (job.link->state == State::down) return;
  const bool is_failure = refusal.is_failure();
  Router::take_down(*job.link, std::move(refusal));
  job.link->failed_at = now_;
  if (is_failure && job.link->refusal.status != SLUICE_EXHAUSTED)
    router_.require_alive(*job.region->path);
}

// No completion will follow.
void TransferEngine::fail_plane(ConfiguredPlane& slot, const SkipReason& refusal, bool close) {
  for (Read& read : reads_)
    if (read.job != nullptr && read.job->link->slot == &slot) release(read);
  router_.take_down(slot, refusal, close);
}

// All the links to a silent rank share one PeerTimeoutSecs between them. A dead fabric costs that
// once, and not again for every writer rank.
Seconds TransferEngine::patience(const Job& job, Seconds link_silent_since) const {
  const Seconds spent = link_silent_since - std::max(job.started, job.region->path->last_progress);
  const Seconds left = 0.95 * peer_timeout_ - std::max(spent, Seconds(0));
  const std::size_t choices = Router::choices(*job.region);
  const Seconds share = left / static_cast<double>(choices);
  return job.link->slot->fell_silent && choices > 1 ? std::min<Seconds>(share, 1s) : share;
}

void TransferEngine::watch_for_stalls() {
  constexpr Seconds suspicious_silence = 0.5s;
  for (Job* job : active_) {
    if (job->link->state == State::down) {
      close_plane_if_stuck(*job);
      continue;
    }
    const Seconds link_silent_since = std::max(job->on_link_since, job->link->last_progress);
    const Seconds silence = now_ - link_silent_since;
    if (silence < 10ms || silence <= patience(*job, link_silent_since)) continue;
    fail_link(*job,
              {SLUICE_CANCELED, fmt::format("no answer for {:.1f} s, its share of PeerTimeoutSecs",
                                            silence.count())});
  }
  if (active_.empty() || now_ < next_beacon_check_) return;
  const Job& job = *active_[++beacon_checks_ % active_.size()];
  if (now_ - std::max(job.started, job.region->path->last_progress) < suspicious_silence) return;
  next_beacon_check_ = now_ + suspicious_silence / static_cast<double>(active_.size());
  router_.require_alive(*job.region->path);
}

void TransferEngine::close_plane_if_stuck(const Job& job) {
  if (job.reads > 0 && now_ - std::max(job.link->failed_at, job.link->last_progress) > 5s)
    fail_plane(*job.link->slot, {SLUICE_FAILED, "it did not complete its reads after a disconnect"},
               /*close=*/true);
}

void TransferEngine::sleep(control::Clock::duration longest) {
  descriptors_.clear();
  for (ConfiguredPlane* slot : planes_in_use()) try {
      const std::optional<sluice_wait> wait = slot->plane->prepare_wait();
      if (!wait) return;
      descriptors_.push_back({wait->fd, POLLIN, 0});
      if (wait->longest_sleep_us >= 0 && wait->longest_sleep_us < longest / 1us)
        longest = std::chrono::microseconds(wait->longest_sleep_us);
    } catch (const plugin::Failure& failure) {
      // Its reads are cancelled and collected as usual. Closing it at once would unmap views.
      for (Job* job : active_)
        if (job->link->slot == slot) fail_link(*job, SkipReason::from(failure));
      longest = 1ms;
    }
  // A read that was pushed back, or is to be reissued, has no event to wait for.
  if (std::ranges::any_of(reads_, [](const Read& read) { return read.job && !read.in_flight; }))
    longest = std::min<control::Clock::duration>(longest, 1ms);
  control::sleep_on(descriptors_, std::min<control::Clock::duration>(longest, 20ms));
}

// Makes sure that no plane touches a destination again.
void TransferEngine::abort() noexcept {
  const auto has_reads = [](const Job* job) { return job->reads > 0; };
  for (const Job* job : active_) release_unsent(*job);
  std::erase_if(active_, std::not_fn(has_reads));
  for (Job* job : active_) {
    Router::take_down(*job->link, {SLUICE_CANCELED, {}});
    job->link->failed_at = now_;
  }
  try {
    while (std::ranges::any_of(active_, has_reads)) {
      if (!collect()) control::sleep_on({}, 1ms);
      for (const Job* job : active_) release_unsent(*job);
      for (const Job* job : active_) close_plane_if_stuck(*job);
    }
  } catch (const std::exception&) {
    for (const Job* job : active_) fail_plane(*job->link->slot, {}, /*close=*/true);
  }
  active_.clear();
  for (; job_count_ > 0; --job_count_) jobs_[job_count_ - 1].region->job.reset();
}

void TransferEngine::tick() {
  const control::Clock::time_point now = control::Clock::now();
  now_ += std::min<Seconds>(now - std::exchange(last_tick_, now), 0.2s);
}

std::span<ConfiguredPlane* const> TransferEngine::planes_in_use() {
  planes_.clear();
  for (const Job* job : active_)
    if (!job->link->slot->refusal && std::ranges::count(planes_, job->link->slot) == 0)
      planes_.push_back(job->link->slot);
  return planes_;
}

}  // namespace sluice::stream
