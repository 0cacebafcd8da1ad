#include "control/server/writer_protocol.hpp"

#include <algorithm>

namespace sluice::control {
namespace {

flatbuffers::Optional<std::uint64_t> optional_field(std::optional<std::uint64_t> value) {
  if (value) return *value;
  return flatbuffers::nullopt;
}

RecordId id_of(const Record* record) { return record == nullptr ? 0 : record->id; }

}  // namespace

WriterProtocol::WriterProtocol(const QueuePolicy& policy, Introduction introduction,
                               Catalog& catalog, SessionSender& sender, const Log& log)
    : introduction_(std::move(introduction)),
      catalog_(catalog),
      sender_(sender),
      log_(log),
      ledger_(policy) {}

template <class Table>
void WriterProtocol::send(SessionId session, wire::Offset<Table> body) {
  sender_.send(session, wire::finish_message(builder_, body));
  wire::reuse(builder_);
}

void WriterProtocol::received(SessionId session, ByteView bytes) {
  const auto& message = wire::verified<wire::Message>(bytes);
  account_for_blocking();
  const auto found = peers_.find(session);
  if (found == peers_.end()) {
    wire::require(message.body_as_Hello() != nullptr, "no hello");
    return greet(session, *message.body_as_Hello());
  }
  Peer& peer = found->second;
  if (message.body_as_Goodbye() != nullptr) {
    if (peer.reader) log_(Log::info, "reader {} has left", *peer.reader);
    send(session, wire::CreateGoodbye(builder_));
    end_session(session, /*cleanly=*/true);
  } else if (peer.observer) {
    wire::require(message.body_as_Query() != nullptr, "an observer may only ask");
    const wire::Query& query = *message.body_as_Query();
    report_status(session, peer, query.contents(), query.roster());
  } else if (!peer.reader) {
    wire::require(message.body_as_Join() != nullptr, "a reader must join first");
    join(session, peer, *message.body_as_Join());
  } else {
    serve_reader(session, peer, message);
  }
}

void WriterProtocol::lost(SessionId session, std::string_view cause) {
  const auto found = peers_.find(session);
  if (found == peers_.end()) return log_(Log::info, "dropped a connection: {}", cause);
  account_for_blocking();
  std::string news;
  if (const Peer& peer = found->second; peer.reader)
    news = fmt::format("lost reader {} ({}), which held {} steps: {}", *peer.reader,
                       describe(peer.job), ledger_.accounts().at(*peer.reader).held(), cause);
  // A reader that was only frozen finds this in its ring when it wakes.
  send_failure(session, ErrorCode::peer_lost, fmt::format("evicted this reader: {}", cause));
  end_session(session, /*cleanly=*/false);
  if (!news.empty())
    log_(Log::warning, "{}{}", news, ledger_.has_vacancy() ? "; steps are kept for the next" : "");
}

void WriterProtocol::publish(const StepDescription& step, Admission admission) {
  steps_.emplace(step.number, Published{step.layout,
                                        step.placement,
                                        step.attributes,
                                        {step.value_runs.begin(), step.value_runs.end(), &memory_},
                                        {step.values.begin(), step.values.end(), &memory_},
                                        step.total_bytes,
                                        {step.stored.begin(), step.stored.end()}});
  bytes_queued_ += step.total_bytes;
  if (step.stored.empty()) bytes_in_memory_ += step.total_bytes;
  remember(step);
  log_(Log::debug, "queued step {}, of {} bytes", step.number, step.total_bytes);
  carry_out(ledger_.published(step.number, step.largest_share, admission));
}

void WriterProtocol::drop(const StepDescription& step) {
  remember(step);
  carry_out(ledger_.dropped());
  log_(Log::debug, "dropped step {}: the queue is full", step.number);
}

void WriterProtocol::set_state(wire::State state) {
  account_for_blocking();
  state_ = state;
  accounted_until_ = Clock::now();
}

void WriterProtocol::close(RecordPtr attributes) {
  if (attributes) latest_attributes_ = std::move(attributes);
  set_state(wire::State::closing);
  carry_out(ledger_.closed());
}

void WriterProtocol::finish() {
  carry_out(ledger_.finished());
  set_state(wire::State::closed);
  for (auto& [session, peer] : peers_) {
    if (peer.observer)
      report_status(session, peer, /*with_contents=*/true, /*with_roster=*/false);
    else if (!peer.reader)
      send_end(session, 0);
  }
}

void WriterProtocol::abandon(std::string_view cause) {
  for (const auto& [session, peer] : peers_) send_failure(session, ErrorCode::peer_lost, cause);
}

void WriterProtocol::take_freed(std::vector<wire::Freed>& freed) {
  freed.clear();
  freed.swap(freed_);
}

std::vector<UnfinishedStep> WriterProtocol::unfinished_steps() const {
  std::vector<UnfinishedStep> all;
  for (const auto [number, is_unread] : ledger_.unfinished()) {
    const Published& step = steps_.at(number);
    if (!step.stored.empty())
      all.push_back({number, is_unread});
    else
      all.push_back({number,
                     is_unread,
                     step.total_bytes,
                     step.layout,
                     step.attributes,
                     {step.value_runs.begin(), step.value_runs.end()},
                     {step.values.begin(), step.values.end()}});
  }
  return all;
}

std::string WriterProtocol::describe_holders() const {
  std::vector<std::string> holders;
  for (const auto& [reader, account] : ledger_.accounts())
    if (account.held() > 0)
      holders.push_back(fmt::format("reader {} ({}), which holds {} steps", reader,
                                    describe(peers_.at(sessions_.at(reader)).job), account.held()));
  return holders.empty() ? "a reader, none of which has asked for a step" : listed(holders, "; ");
}

void WriterProtocol::greet(SessionId session, const wire::Hello& hello) {
  if (state_ == wire::State::closed) return sender_.hang_up(session);
  if (hello.protocol() != wire::protocol_version) {
    send_failure(session, ErrorCode::incompatible,
                 fmt::format("speaks protocol version {}, and this side {}; use the same release "
                             "of Sluice on both sides",
                             wire::protocol_version, hello.protocol()));
    return sender_.hang_up(session);
  }
  Peer newcomer{job_from(*hello.job()), hello.observer(), hello.command()};
  if (!newcomer.observer && has_already_read(newcomer)) {
    log_(Log::info, "{} has read this run, and waits for the next", describe(newcomer.job));
    send(session, wire::CreateAlreadyRead(builder_));
    return sender_.hang_up(session);
  }
  Peer& peer = peers_.emplace(session, std::move(newcomer)).first->second;
  const std::optional<RingTicket> ticket = sender_.admit(session);
  const auto job = add_job(builder_, introduction_.job);
  if (peer.observer) return send(session, wire::CreateWelcome(builder_, job));

  send_missing_records(session, peer, {introduction_.roster.get()});
  const auto secret = wire::add_bytes(builder_, introduction_.plane_secret);
  const auto ring = builder_.CreateString(ticket ? ticket->listener : "");
  const auto token = wire::add_bytes(builder_, ticket ? ByteView(ticket->token) : ByteView());
  const auto run = builder_.CreateString(introduction_.run);
  send(session, wire::CreateWelcome(builder_, job, introduction_.roster->id, secret, ring, token,
                                    run, introduction_.writer_ranks));
}

// A program that loops over runs opens the name again while slower readers keep this run in close.
// So does a script that starts the same command again, but that may be a required reader too.
bool WriterProtocol::has_already_read(const Peer& newcomer) const {
  const auto is_newcomer = [&](const Peer& earlier) {
    const bool same_process =
        earlier.job.pid == newcomer.job.pid && earlier.job.host == newcomer.job.host;
    return earlier.command == newcomer.command &&
           (same_process || !(ledger_.lacks_reader() || ledger_.has_vacancy()));
  };
  return std::ranges::any_of(finished_, is_newcomer) ||
         std::ranges::any_of(ledger_.accounts(), [&](const auto& each) {
           return each.second.has_read_to_end() && is_newcomer(peers_.at(sessions_.at(each.first)));
         });
}

void WriterProtocol::join(SessionId session, Peer& peer, const wire::Join& join) {
  if (state_ == wire::State::closed) return;
  peer.reader = ++last_reader_;
  sessions_.emplace(*peer.reader, session);
  log_(Log::info, "reader {} has joined: {}, with {} ranks", *peer.reader, describe(peer.job),
       peer.job.ranks);
  carry_out(ledger_.joined(*peer.reader, join.latest_only(), peer.command));
  const Ledger::Account& account = ledger_.accounts().at(*peer.reader);
  if (account.borrowed)
    log_(Log::warning,
         "reader {} ({}) gets the steps that were kept for a lost reader, though its command is "
         "another; those that it releases are gone",
         *peer.reader, describe(peer.job));
  // Last, so that a reader whose open has returned finds the steps that were waiting for it.
  send(session, wire::CreateJoined(builder_, account.pulls));
}

void WriterProtocol::serve_reader(SessionId session, Peer& peer, const wire::Message& message) {
  if (state_ == wire::State::closed) return;
  const Ledger::Account& account = ledger_.accounts().at(*peer.reader);
  if (const auto* release = message.body_as_Release()) {
    wire::require(account.in_hand.contains(release->step()), "it released a step that it lacks");
    log_(Log::debug, "reader {} has released step {}", *peer.reader, release->step());
    return carry_out(ledger_.released(*peer.reader, release->step()));
  }
  wire::require(account.pulls, "a message that is not for this kind of reader");
  if (message.body_as_Withdraw() != nullptr) return carry_out(ledger_.withdrew(*peer.reader));
  wire::require(message.body_as_Request() != nullptr && account.in_hand.empty(),
                "an unexpected message");
  peer.request = message.body_as_Request()->number();
  carry_out(ledger_.requested(*peer.reader));
  if (account.asking) send(session, wire::CreatePending(builder_, peer.request));
}

void WriterProtocol::end_session(SessionId session, bool cleanly) {
  const Peer& peer = peers_.at(session);
  const std::optional<ReaderId> reader = peer.reader;
  if (reader && ledger_.accounts().at(*reader).has_read_to_end())
    finished_.push_back({.job = peer.job, .command = peer.command});
  peers_.erase(session);
  sender_.hang_up(session);
  if (!reader) return;
  sessions_.erase(*reader);
  carry_out(ledger_.left(*reader, cleanly));
}

void WriterProtocol::carry_out(const Decisions& decisions) {
  for (const auto [step, retire] : decisions.freed) {
    freed_.emplace_back(step, retire);
    const auto gone = steps_.extract(step);
    if (gone.mapped().stored.empty()) bytes_in_memory_ -= gone.mapped().total_bytes;
  }
  forget_dead_records();
  for (const auto [reader, step] : decisions.deliveries) announce(reader, step);
  for (const ReaderId reader : decisions.ended)
    send_end(sessions_.at(reader), ledger_.accounts().at(reader).skipped);
  for (const ReaderId reader : decisions.cut_short)
    send_failure(sessions_.at(reader), ErrorCode::peer_lost,
                 "closed before its last steps were released, as its CloseTimeoutSecs ran out");
}

void WriterProtocol::forget_dead_records() {
  catalog_.take_dead(dead_records_);
  for (auto& [session, peer] : peers_) peer.sent.note_dead(dead_records_);
}

void WriterProtocol::announce(ReaderId reader, StepNumber number) {
  const SessionId session = sessions_.at(reader);
  Peer& peer = peers_.at(session);
  const Published& step = steps_.at(number);
  send_missing_records(session, peer,
                       {step.layout.get(), step.placement.get(), step.attributes.get()});
  const wire::Counts counts = counts_for(ledger_.accounts().at(reader).skipped);
  const auto values = wire::add_bytes(builder_, step.values);
  const auto runs = wire::add_structs(builder_, step.value_runs);
  const auto stored = wire::add_bytes(builder_, step.stored);
  send(session, wire::CreateAnnounce(builder_, number, peer.request, step.layout->id,
                                     id_of(step.placement.get()), step.attributes->id, &counts,
                                     runs, values, stored));
}

void WriterProtocol::report_status(SessionId session, Peer& peer, bool with_contents,
                                   bool with_roster) {
  const Record* layout = with_contents ? latest_layout_.get() : nullptr;
  const Record* attributes = with_contents ? latest_attributes_.get() : nullptr;
  const Record* roster = with_roster ? introduction_.roster.get() : nullptr;
  send_missing_records(session, peer, {layout, attributes, roster});
  std::vector<wire::Offset<wire::ReaderStatus>> readers;
  for (const auto& [reader, account] : ledger_.accounts()) {
    const Peer& other = peers_.at(sessions_.at(reader));
    readers.push_back(wire::CreateReaderStatus(
        builder_, reader, add_job(builder_, other.job), account.held(), account.released,
        account.skipped, optional_field(account.last_released), other.blocked_writer.count()));
  }
  const wire::Counts totals = counts();
  send(session, wire::CreateStatus(builder_, state_, Seconds(Clock::now() - opened_).count(),
                                   blocked_.count(), optional_field(latest_step_), &totals,
                                   bytes_queued_, ledger_.depth(), ledger_.policy().step_limit,
                                   builder_.CreateVector(readers), id_of(layout), id_of(attributes),
                                   id_of(roster), ledger_.steps_on_disk()));
}

void WriterProtocol::send_missing_records(SessionId session, Peer& peer,
                                          std::initializer_list<const Record*> records) {
  peer.sent.bring_up_to_date(records, [&](ByteView message) { sender_.send(session, message); });
}

void WriterProtocol::send_end(SessionId session, std::uint64_t skipped) {
  send_missing_records(session, peers_.at(session), {latest_attributes_.get()});
  const wire::Counts counts = counts_for(skipped);
  send(session, wire::CreateEnd(builder_, &counts, id_of(latest_attributes_.get())));
}

void WriterProtocol::send_failure(SessionId session, ErrorCode code, std::string_view text) {
  send(session, wire::CreateFailure(builder_, static_cast<std::uint32_t>(code),
                                    builder_.CreateString(text)));
}

void WriterProtocol::remember(const StepDescription& step) {
  latest_step_ = step.number;
  latest_layout_ = step.layout;
  latest_attributes_ = step.attributes;
}

// Runs before each event, so that the time goes to those who held the oldest step during it.
void WriterProtocol::account_for_blocking() {
  if (state_ != wire::State::blocked) return;
  const Clock::time_point now = Clock::now();
  const Seconds elapsed = now - std::exchange(accounted_until_, now);
  blocked_ += elapsed;
  for (const auto& [reader, account] : ledger_.accounts())
    if (ledger_.holds_oldest(account)) peers_.at(sessions_.at(reader)).blocked_writer += elapsed;
}

wire::Counts WriterProtocol::counts_for(std::uint64_t skipped) const {
  return {ledger_.totals().queued, ledger_.totals().dropped, ledger_.totals().unread, skipped};
}

}  // namespace sluice::control
