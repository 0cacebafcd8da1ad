#include "control/collective/rank_watch.hpp"

#include "base/random.hpp"
#include "runtime/failure.hpp"

namespace sluice::control {

struct RankWatch::Terms {
  BeatKey key;
  std::chrono::milliseconds timeout;
};

RankWatch::RankWatch(const WatchOptions& options, std::uint32_t rank, std::uint32_t ranks,
                     const Log& log)
    : options_(options),
      rank_(rank),
      ranks_(ranks),
      log_(log),
      host_(HostName::of(host_name())),
      socket_(options.interface, options.ports) {
  thread_.emplace([this](const std::stop_token& stop, int stop_fd) { run(stop, stop_fd); });
}

RankWatch::~RankWatch() {
  thread_.reset();
  if (health_)
    health_->leave(finished_, host_, [this](const auto& to, const auto& beat) { send(to, beat); });
}

Bytes RankWatch::entry() const {
  return directory_entry(host_, socket_.addresses(), socket_.port());
}

Bytes RankWatch::plan(Reports entries) const {
  Bytes plan;
  append_value(plan, Terms{random_value<BeatKey>(),
                           std::chrono::ceil<std::chrono::milliseconds>(options_.timeout)});
  append_directory(plan, entries);
  return plan;
}

// The first beats go before this returns, so that a rank which dies a moment later has been heard.
void RankWatch::start(ByteView plan) {
  const auto terms = load<Terms>(plan);
  const std::scoped_lock lock(mutex_);
  key_ = terms.key;
  options_.timeout = terms.timeout;
  health_.emplace(rank_, neighbours_in(plan.subspan(sizeof terms), rank_, ranks_), terms.timeout);
  advance();
}

void RankWatch::set_handler(LossHandler handler) {
  const std::scoped_lock lock(mutex_);
  handler_ = std::move(handler);
}

void RankWatch::enter(Call call) {
  const std::scoped_lock lock(mutex_);
  in_exchange_ = true;
  health_->entered_exchange(++entered_, call.kind);
}

void RankWatch::exit(bool finished) noexcept {
  const std::scoped_lock lock(mutex_);
  in_exchange_ = false;
  if (!finished) return;
  finished_ = entered_;
  health_->finished_exchange();
}

// A rank may well leave as soon as it has an answer that is still on its way to this one.
void RankWatch::check() const {
  const std::scoped_lock lock(mutex_);
  const Absence& absence = health_->absence();
  if (health_->absence_is_old() || (absence.kind == Absence::left && absence.exchanges < entered_))
    throw loss();
}

void RankWatch::run(const std::stop_token& stop, int stop_fd) noexcept try {
  std::array descriptors{pollfd{stop_fd, POLLIN, 0}, pollfd{-1, POLLIN, 0}};
  for (Seconds tick{0.01}; !stop.stop_requested();) {
    sleep_on(descriptors, std::chrono::duration_cast<Clock::duration>(tick));
    const std::scoped_lock lock(mutex_);
    if (!health_) continue;
    descriptors[1].fd = socket_.descriptor();
    tick = health_->tick();
    clock_.tick(Clock::now());
    take_in();
    advance();
    if (rank_ != 0) continue;
    warn_of_gap();
    warn_of_straggler();
    handle_loss();
  }
} catch (const std::exception& error) {
  log_.write(Log::error, error.what());
  log_.write(Log::error, "this rank's heartbeat has stopped, so the others will take it for dead");
}

// A limited number, so that a flood cannot keep this rank from beating.
void RankWatch::take_in() {
  SignedBeat datagram;
  for (int count = 0; count < 1024; ++count) {
    const std::optional<std::size_t> size = socket_.receive(writable_bytes_of(datagram));
    if (!size) return;
    if (*size == sizeof datagram && datagram.is_genuine(key_))
      health_->heard(datagram.beat, clock_.elapsed());
  }
}

void RankWatch::advance() {
  health_->advance(clock_.elapsed(), [this](const auto& to, const auto& beat) { send(to, beat); });
}

void RankWatch::send(const Neighbour& to, const Beat& beat) const {
  socket_.send(to.addresses[beat.sent_to], to.port, bytes_of(SignedBeat::of(beat, key_)));
}

void RankWatch::warn_of_gap() {
  const Gap gap = health_->gap();
  if (!gap || std::exchange(has_warned_of_gap_, true)) return;
  log_(Log::warning,
       "rank {} gets no heartbeat from rank {}, so a dead or frozen rank may go unnoticed; let "
       "UDP through between the job's hosts, or name a NetworkInterface that joins them",
       gap.listener, gap.speaker);
}

// It may only be computing, so it is named again only for a wait that is three times as long.
void RankWatch::warn_of_straggler() {
  const Progress slowest = health_->slowest();
  const Progress fastest = health_->fastest();
  const bool is_waiting =
      slowest.exchanges < fastest.exchanges && health_->absence().kind == Absence::none;
  if (!is_waiting || straggling_at_ != slowest.exchanges) straggling_since_ = clock_.elapsed();
  straggling_at_ = slowest.exchanges;
  const Seconds waited = clock_.elapsed() - straggling_since_;
  if (options_.patience < Seconds::zero() || waited <= options_.patience) return;
  log_(Log::warning, "rank {} is waiting for rank {} to reach {} ({:.0f} s so far)", fastest.rank,
       slowest.rank, name_of({fastest.call}), waited.count());
  options_.patience = 3 * waited;
}

// In an exchange, the caller is about to get the error.
void RankWatch::handle_loss() {
  if (!health_->absence_is_old() || in_exchange_ || std::exchange(has_handled_loss_, true)) return;
  const Error error = loss();
  if (health_->absence().kind == Absence::silent && finished_ == entered_)
    log_.write(Log::warning, error.what());
  if (handler_) handler_(error);
}

Error RankWatch::loss() const {
  const Absence& absence = health_->absence();
  const std::string who =
      fmt::format("rank {} of this job, on {},", absence.rank, printable(absence.host.text()));
  if (absence.kind == Absence::left)
    return {ErrorCode::cohort,
            fmt::format("{} has left the stream without the others; see why in its log, and call "
                        "close on every rank",
                        who)};
  return {ErrorCode::cohort,
          fmt::format("{} was silent for PeerTimeoutSecs={}: it has died, was stopped, or is cut "
                      "off; end the job, with MPI_Abort for example",
                      who, options_.timeout.count())};
}

}  // namespace sluice::control
