#include "stream/writer/writer_root.hpp"

#include "control/link/client_link.hpp"

namespace sluice::stream {
namespace {

control::ServerOptions server_options(const Settings& settings, std::uint64_t memory_share) {
  control::QueuePolicy queue = settings.queue;
  if (settings.automatic_memory_limit) queue.memory_limit = memory_share;
  return {queue,
          settings.control_interface,
          settings.control_ring,
          settings.open_timeout,
          settings.peer_timeout,
          settings.close_timeout,
          settings.ports};
}

control::RecordPtr roster_of(WriterRoot::Reports ranks, control::Catalog& catalog) {
  std::vector<control::RecordPtr> members;
  for (const ByteView rank : ranks) members.push_back(catalog.make(wire::RecordKind::rank, rank));
  return catalog.make(wire::RecordKind::roster, {}, std::move(members));
}

}  // namespace

WriterRoot::WriterRoot(const StreamContext& context, Reports ranks, const control::Key& secret,
                       std::uint64_t memory_share)
    : merger_(catalog_, ranks.size()),
      server_(
          server_options(context.settings(), memory_share),
          {control::this_job(static_cast<int>(ranks.size())), roster_of(ranks, catalog_), secret},
          catalog_, context.log()) {
  const Settings& settings = context.settings();
  std::string whereabouts = "the contact in the log";
  if (settings.contact_on_screen) {
    context.log().write(Log::info, "give readers the option Contact=" + to_word(server_.contact()));
  } else {
    const std::filesystem::path path = control::contact_path(context.name());
    contact_file_.emplace(path, server_.contact(), settings.contact_mode, &control::writer_answers);
    whereabouts = absolute(path);
  }
  server_.await_readers(settings.rendezvous_readers, whereabouts);
}

ByteView WriterRoot::publish(std::uint64_t step, Reports reports) {
  const ByteView decision = server_.publish(merger_.merge(step, reports));
  try {
    merger_.note(step, wire::trusted<wire::StepDecision>(decision));
  } catch (const std::exception&) {
    // Readers have been told of the step, so the ranks must not discard it and go on.
    fail(ErrorCode::internal, "cannot keep track of step {}: {}", step, current_error().what());
  }
  return decision;
}

}  // namespace sluice::stream
