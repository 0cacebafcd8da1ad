#include "control/server/control_server.hpp"

#include "control/link/server_link.hpp"
#include "control/rendezvous/sst_hints.hpp"

namespace sluice::control {
namespace {

Error fatal(const Error& cause) {
  return {ErrorCode::internal, fmt::format("the control link failed: {}", cause.what())};
}

Introduction of_run(Introduction introduction, const Contact& contact) {
  introduction.run = contact.run;
  return introduction;
}

}  // namespace

ControlServer::ControlServer(ServerOptions options, Introduction introduction, Catalog& catalog,
                             const Log& log)
    : options_(std::move(options)),
      log_(log),
      link_(std::make_unique<ServerLink>(options_.interface, options_.ports, options_.peer_timeout,
                                         options_.use_rings, log)),
      protocol_(options_.queue, of_run(std::move(introduction), link_->contact()), catalog, *link_,
                log),
      thread_([this](const std::stop_token& stop, int stop_fd) { serve(stop, stop_fd); }) {}

ControlServer::~ControlServer() {
  abandon("went away without calling close, so the stream is incomplete");
}

const Contact& ControlServer::contact() const { return link_->contact(); }

void ControlServer::await_readers(std::uint64_t count, std::string_view whereabouts) {
  Lock lock(mutex_);
  // A reader that came and left between two looks has still come.
  const auto joined = [this] { return protocol_.readers_joined(); };
  const auto what = [&] {
    return fmt::format("readers to open the stream through {}: {} of RendezvousReaderCount={} have",
                       whereabouts, joined(), count) +
           sst_reader_hint();
  };
  const Deadline deadline = deadline_after(options_.open_timeout);
  if (!await(
          lock, [&] { return joined() >= count; }, what, [&] { return deadline; }))
    fail(ErrorCode::timeout,
         "waited OpenTimeoutSecs={} for {}; start the reader, or set RendezvousReaderCount=0",
         options_.open_timeout.count(), what());
  has_met_readers_ = true;
  protocol_.set_state(wire::State::running);
}

ByteView ControlServer::publish(const StepDescription& step, Disk disk) {
  Lock lock(mutex_);
  catch_up();
  const bool is_stored = !step.stored.empty();
  Admission admission = Admission::spill;
  const Ledger& ledger = protocol_.ledger();
  const std::uint64_t on_disk = ledger.steps_on_disk();
  const auto is_decided = [&] {
    admission = ledger.admit(step.largest_share, disk == Disk::has_room);
    return admission != Admission::wait ||
           (disk == Disk::is_full && ledger.steps_on_disk() < on_disk);
  };
  if (!is_stored && !is_decided()) await_room(lock, is_decided);
  if (!is_stored && (admission == Admission::spill || admission == Admission::wait)) return {};
  if (admission == Admission::drop) {
    protocol_.drop(step);
    return decision(false);
  }
  try {
    protocol_.publish(step, admission);
    catch_up();
    return decision(!is_stored);
  } catch (const std::exception&) {
    // Readers may have been told of the step, so the ranks must not discard it and go on.
    throw fatal(current_error());
  }
}

ControlServer::Closing ControlServer::close(RecordPtr attributes) {
  Lock lock(mutex_);
  catch_up();
  protocol_.close(std::move(attributes));
  // An outage could still swallow the end of the stream, which would make it an error.
  const auto has_all = [this](const auto& reader) { return link_->has_delivered(reader.second); };
  const auto is_over = [&] {
    return protocol_.ledger().drained() &&
           std::ranges::all_of(protocol_.reader_sessions(), has_all);
  };
  Closing closing;
  try {
    if (!await_releases(lock, is_over, "the last steps", options_.close_timeout) &&
        !protocol_.ledger().drained())
      log_(Log::warning, "closing after CloseTimeoutSecs={}, without waiting longer for {}",
           options_.close_timeout.count(), protocol_.describe_holders());
  } catch (const Error& error) {
    const Ledger& ledger = protocol_.ledger();
    const bool leaves_recording = ledger.has_vacancy() || ledger.steps_on_disk() > 0;
    if (error.code() != ErrorCode::timeout || !leaves_recording) throw;
    closing.timeout = error;
  }
  closing.unfinished = protocol_.unfinished_steps();
  closing.has_vacancy = protocol_.ledger().has_vacancy();
  protocol_.finish();
  over_ = true;
  link_->close(std::chrono::seconds(1));
  closing.decision = decision(false);
  return closing;
}

std::optional<std::vector<UnfinishedStep>> ControlServer::kept_steps() {
  const Lock lock(mutex_);
  if (!protocol_.ledger().has_vacancy()) return std::nullopt;
  return protocol_.unfinished_steps();
}

std::vector<wire::Freed> ControlServer::freed_steps() {
  const Lock lock(mutex_);
  return protocol_.freed();
}

std::uint64_t ControlServer::bytes_in_memory() {
  const Lock lock(mutex_);
  return protocol_.bytes_in_memory();
}

void ControlServer::drain() {
  Lock lock(mutex_);
  await_releases(
      lock, [this] { return protocol_.ledger().drained(); }, "the last steps",
      options_.close_timeout);
}

void ControlServer::abandon(std::string_view cause) noexcept try {
  const Lock lock(mutex_);
  if (std::exchange(over_, true)) return;
  protocol_.abandon(cause);
  link_->close(std::chrono::milliseconds(100));
} catch (const std::exception&) {
  // Readers still see the link close.
}

void ControlServer::serve(const std::stop_token& stop, int stop_fd) noexcept {
  try {
    std::vector<pollfd> descriptors;
    while (!stop.stop_requested()) {
      Lock lock(mutex_);
      if (over_) return;
      const Deadline deadline = link_->service(protocol_, descriptors);
      lock.unlock();
      serviced_.notify_one();
      descriptors.push_back({stop_fd, POLLIN, 0});
      // The program's thread may set an earlier deadline meanwhile.
      sleep_on(descriptors,
               std::min<Clock::duration>(deadline - Clock::now(), std::chrono::milliseconds(100)));
    }
  } catch (const std::exception&) {
    const Error error = current_error();
    abandon(fmt::format("failed: {}", error.what()));
    const Lock lock(mutex_);
    failure_ = fatal(error);
  }
}

void ControlServer::catch_up() {
  if (failure_) throw Error(*failure_);
  link_->catch_up(protocol_);
}

// The callbacks run under the lock. Gives false at the deadline.
bool ControlServer::await(Lock& lock, FunctionRef<bool()> done, Wait::Subject what,
                          FunctionRef<Deadline()> deadline) {
  const auto what_now = [&] {
    const Lock guard(mutex_);
    return what();
  };
  Wait wait(log_, what_now);
  Suspensions suspensions;
  Deadline due = never;
  for (catch_up(); !done(); catch_up()) {
    // A new deadline owes nothing to the time before it was set.
    if (const Deadline earlier = std::exchange(due, deadline()); due != earlier) suspensions = {};
    wait.set_deadline(suspensions.postpone(due));
    const bool misses_reader = !has_met_readers_ || protocol_.ledger().lacks_reader();
    wait.set_level(misses_reader ? Log::warning : Log::info);
    if (wait.expired()) return false;
    bool spinning = false;
    lock.unlock();
    try {
      spinning = wait.spin();
    } catch (...) {
      lock.lock();
      throw;
    }
    lock.lock();
    if (spinning) continue;
    const auto is_done = [&] { return catch_up(), done(); };
    sleep_on_rings(*link_, is_done, [&] { serviced_.wait_for(lock, wait.longest_sleep()); });
  }
  return true;
}

void ControlServer::await_room(Lock& lock, FunctionRef<bool()> has_room) {
  protocol_.set_state(wire::State::blocked);
  try {
    await_releases(lock, has_room, "room in the queue", /*limit=*/Seconds(-1));
  } catch (const Error&) {
    protocol_.set_state(wire::State::running);
    throw;
  }
  protocol_.set_state(wire::State::running);
}

// Waits for live readers for `limit`, and for a required one that is missing, OpenTimeoutSecs. Each
// time starts when its wait does, so a reader that was waited for gets all of `limit`.
bool ControlServer::await_releases(Lock& lock, FunctionRef<bool()> done, std::string_view purpose,
                                   Seconds limit) {
  const Ledger& ledger = protocol_.ledger();
  const auto what = [&] {
    if (ledger.drained())
      return std::string("a reader to confirm that it has the end of the stream");
    if (!ledger.lacks_reader())
      return fmt::format("{}, and so for {}", purpose, protocol_.describe_holders());
    return fmt::format(
        "{}, and so for a required reader: {} of RequiredReaderCount={} are attached, and {} steps "
        "are in the queue",
        purpose, ledger.accounts().size(), ledger.policy().required_readers, ledger.depth());
  };
  std::optional<bool> lacks_reader;
  Deadline due;
  const auto deadline = [&] {
    if (std::exchange(lacks_reader, ledger.lacks_reader()) != ledger.lacks_reader())
      due = deadline_after(ledger.lacks_reader() ? options_.open_timeout : limit);
    return due;
  };
  if (await(lock, done, what, deadline)) return true;
  if (ledger.lacks_reader())
    fail(ErrorCode::timeout, "waited OpenTimeoutSecs={} for {}; start the reader, or wait longer",
         options_.open_timeout.count(), what());
  return false;
}

// Steps that a reader skipped, or that Discard dropped, were given up by the user's own choice.
void ControlServer::report_unread(std::uint64_t recorded) const {
  const Ledger::Totals& totals = protocol_.ledger().totals();
  if (totals.unread <= totals.unread_by_choice + recorded) return;
  const QueuePolicy& queue = options_.queue;
  const bool was_kept = protocol_.ledger().has_vacancy() || queue.spill_when_full || recorded > 0;
  log_(Log::warning, "{} of {} steps went unread{}{}", totals.unread - recorded, totals.queued,
       protocol_.readers_joined() == 0 ? ", as no reader came" : "",
       queue.required_readers == 0 && !was_kept ? "; RequiredReaderCount=1 keeps steps for a reader"
                                                : "");
}

ByteView ControlServer::decision(bool queued) {
  protocol_.take_freed(freed_);
  const wire::Counts counts = protocol_.counts();
  const auto freed = wire::add_structs(wire::reuse(builder_), freed_);
  return wire::finish(builder_, wire::CreateStepDecision(builder_, queued, &counts, freed));
}

}  // namespace sluice::control
