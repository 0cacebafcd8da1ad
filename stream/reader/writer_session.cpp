#include "stream/reader/writer_session.hpp"

#include "control/client/reader_protocol.hpp"
#include "control/protocol/batch.hpp"

namespace sluice::stream {

struct WriterSession::Welcome {
  explicit Welcome(ByteView introduction) {
    const wire::Welcome* welcome = nullptr;
    while (!introduction.empty()) {
      const wire::Message& message = control::take_message(introduction);
      if (const auto* news = message.body_as_Records()) records.apply(*news, [](RecordId) {});
      welcome = message.body_as_Welcome();
    }
    wire::require(
        welcome != nullptr && wire::bytes(welcome->plane_secret()).size() == sizeof secret,
        "no welcome");
    secret = load<plugin::Secret>(wire::bytes(welcome->plane_secret()));
    roster = records.group(welcome->roster(), wire::RecordKind::roster, wire::RecordKind::rank);
    run = wire::text(welcome->run());
    writer_ranks = welcome->writer_ranks() != 0 ? welcome->writer_ranks() : roster->parts.size();
    wire::require(welcome->writer_ranks() <= most_recorded_ranks, "too many writer ranks");
    if (const std::span steps = wire::items(welcome->recorded_steps()); welcome->is_recording())
      recorded_steps.emplace(steps.begin(), steps.end());
  }

  RecordCache records;
  plugin::Secret secret{};
  RecordPtr roster;
  std::string run;
  std::size_t writer_ranks = 0;
  std::optional<std::vector<std::uint64_t>> recorded_steps;
};

namespace {

std::unique_ptr<control::StepSource> find_source(const StreamContext& context,
                                                 const WriterSession::Approach& approach) {
  if (!approach.timeout && names_recording(context))
    return std::make_unique<RecordingSource>(context.name());
  control::ClientOptions options = client_options(context);
  options.open_timeout = approach.timeout.value_or(options.open_timeout);
  options.sole_writer = approach.sole_writer;
  options.on_news = approach.on_news;
  options.use_ring &= !approach.on_news;  // Nothing wakes the keeper for a ring.
  return std::make_unique<control::ReaderProtocol>(options, context.collective().size(),
                                                   context.log());
}

}  // namespace

std::unique_ptr<WriterSession> WriterSession::open(StreamContext& context,
                                                   const Approach& approach) {
  control::Collective& collective = context.collective();
  std::unique_ptr<control::StepSource> protocol;
  const ByteView introduction = collective.exchange({}, &no_report, [&](auto /*none*/) {
    protocol = find_source(context, approach);
    return protocol->introduction();
  });
  // The writer counts this reader only once every rank is able to read.
  std::unique_ptr<WriterSession> session;
  const auto prepare = [&] {
    session = std::make_unique<WriterSession>(introduction, context, approach.on_news != nullptr);
    return ByteView();
  };
  collective.exchange({}, prepare, [&](auto /*none*/) {
    protocol->join(context.settings().latest_only);
    return ByteView();
  });
  session->protocol_ = std::move(protocol);
  session->on_loss_ = collective.on_loss([&own = *session](const Error&) { own.hang_up(); });
  return session;
}

WriterSession::WriterSession(ByteView introduction, const StreamContext& context, bool is_member)
    : WriterSession(Welcome(introduction), context, is_member) {}

WriterSession::WriterSession(Welcome welcome, const StreamContext& context, bool is_member)
    : run_(std::move(welcome.run)),
      writer_ranks_(welcome.writer_ranks),
      recorded_steps_(std::move(welcome.recorded_steps)),
      is_member_(is_member),
      router_(
          recorded_steps_ ? std::vector<ConfiguredPlane>() : configured_planes(context.settings()),
          context.settings(),
          {SLUICE_ROLE_READER, context.host_rank(), welcome.secret, context.ranks_on_host()},
          welcome.roster, context.log()),
      disk_(router_, context.settings(), context.log(), recorded_steps_.has_value()),
      decoder_(std::move(welcome.records), writer_ranks_,
               std::bind_front(&DiskReader::region_of, &disk_)),
      engine_(router_, context.settings().peer_timeout, context.log()) {}

void WriterSession::hang_up() {
  const std::scoped_lock lock(hang_up_mutex_);
  protocol_.reset();
}

void WriterSession::wait(TransferEngine::Ticket ticket) {
  wait(ticket, [](control::StepSource&) {});
}

void WriterSession::wait(TransferEngine::Ticket ticket,
                         FunctionRef<void(control::StepSource&)> before_sleeping) {
  engine_.wait(ticket, [&] {
    const std::scoped_lock lock(hang_up_mutex_);
    if (!protocol_) return;
    protocol_->check();
    // The other members must not wait. If this one comes back, it is joined again.
    if (is_member_ && protocol_->is_quiet())
      fail(ErrorCode::peer_lost, "the writer has fallen silent in mid-read");
    before_sleeping(*protocol_);
  });
}

void WriterSession::progress_in_background() {
  try {
    engine_.progress(Clock::now());
    background_.start();
  } catch (const std::exception&) {
    // The program may never ask for these bytes. If it does, the engine has kept its error; and
    // without a thread, they move while it waits.
  }
}

control::ClientOptions client_options(const StreamContext& context) try {
  const Settings& settings = context.settings();
  if (settings.contact_on_screen && settings.contact.empty())
    fail(ErrorCode::invalid_option,
         "with RegistrationMethod=Screen, give the option Contact the value that the writer logs");
  return {context.contact_file(), settings.contact,      settings.control_ring,
          settings.open_timeout,  settings.peer_timeout, resolve_proxy(settings.proxy)};
} catch (const std::invalid_argument& error) {
  throw Error(ErrorCode::invalid_option, error.what());
}

}  // namespace sluice::stream
