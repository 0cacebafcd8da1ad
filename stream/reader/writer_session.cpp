#include "stream/reader/writer_session.hpp"

#include "control/protocol/batch.hpp"
#include "control/rendezvous/contact_file.hpp"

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
  }

  RecordCache records;
  plugin::Secret secret{};
  RecordPtr roster;
};

std::unique_ptr<WriterSession> WriterSession::open(StreamContext& context) {
  control::Collective& collective = context.collective();
  std::unique_ptr<control::ReaderProtocol> protocol;
  const ByteView introduction = collective.exchange({}, &no_report, [&](auto /*none*/) {
    protocol = std::make_unique<control::ReaderProtocol>(client_options(context), collective.size(),
                                                         context.log());
    return protocol->introduction();
  });
  // The writer counts this reader only once every rank is able to read.
  std::unique_ptr<WriterSession> session;
  const auto prepare = [&] {
    session = std::make_unique<WriterSession>(introduction, context);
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

WriterSession::WriterSession(ByteView introduction, const StreamContext& context)
    : WriterSession(Welcome(introduction), context) {}

WriterSession::WriterSession(Welcome welcome, const StreamContext& context)
    : router_(configured_planes(context.settings()), context.settings(),
              {SLUICE_ROLE_READER, context.host_rank(), welcome.secret, context.ranks_on_host()},
              welcome.roster, context.log()),
      decoder_(std::move(welcome.records), router_.writer_ranks()),
      engine_(router_, context.settings().peer_timeout, context.log()) {}

void WriterSession::hang_up() {
  const std::scoped_lock lock(hang_up_mutex_);
  protocol_.reset();
}

void WriterSession::wait(TransferEngine::Ticket ticket) {
  wait(ticket, [](control::ReaderProtocol&) {});
}

void WriterSession::wait(TransferEngine::Ticket ticket,
                         FunctionRef<void(control::ReaderProtocol&)> before_sleeping) {
  engine_.wait(ticket, [&] {
    const std::scoped_lock lock(hang_up_mutex_);
    if (!protocol_) return;
    protocol_->check();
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
  return {control::contact_path(context.name()),
          settings.contact,
          settings.control_ring,
          settings.open_timeout,
          settings.peer_timeout,
          resolve_proxy(settings.proxy)};
} catch (const std::invalid_argument& error) {
  throw Error(ErrorCode::invalid_option, error.what());
}

}  // namespace sluice::stream
