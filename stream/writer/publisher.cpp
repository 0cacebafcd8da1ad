#include "stream/writer/publisher.hpp"

#include "base/random.hpp"
#include "control/link/client_link.hpp"
#include "runtime/spare_memory.hpp"

namespace sluice::stream {

namespace {

control::ServerOptions server_options(const Settings& settings, control::QueuePolicy queue,
                                      std::uint64_t memory_share) {
  if (settings.automatic_memory_limit) queue.memory_limit = memory_share;
  queue.kept_memory_limit = memory_share;
  return {queue,
          settings.control_interface,
          settings.control_ring,
          settings.open_timeout,
          settings.peer_timeout,
          settings.close_timeout,
          settings.ports};
}

control::RecordPtr roster_of(control::Reports ranks, control::Catalog& catalog) {
  std::vector<control::RecordPtr> members;
  for (const ByteView rank : ranks) members.push_back(catalog.make(wire::RecordKind::rank, rank));
  return catalog.make(wire::RecordKind::roster, {}, std::move(members));
}

}  // namespace

WriterTerms agree_on_terms(StreamContext& context) {
  WriterTerms terms{};
  const auto measure_memory = [&] {
    terms.memory_share = spare_memory().capacity / 4 / context.ranks_on_host();
    return bytes_of(terms.memory_share);
  };
  return load<WriterTerms>(
      context.collective().exchange({}, measure_memory, [&](control::Reports shares) {
        for (const ByteView share : shares)
          terms.memory_share = std::min(terms.memory_share, load<std::uint64_t>(share));
        fill_random(terms.secret);
        terms.first_step = context.settings().queue.first_step;
        return bytes_of(terms);
      }));
}

Publisher::Publisher(const StreamContext& context, const control::QueuePolicy& queue,
                     control::Catalog& catalog, control::Reports ranks, const WriterTerms& terms,
                     std::uint32_t writer_ranks)
    : server_(server_options(context.settings(), queue, terms.memory_share),
              {control::this_job(static_cast<int>(ranks.size())), roster_of(ranks, catalog),
               terms.secret, writer_ranks},
              catalog, context.log()) {
  const Settings& settings = context.settings();
  std::string whereabouts = "the contact in the log";
  if (settings.contact_on_screen) {
    context.log().write(Log::info, "give readers the option Contact=" + to_word(server_.contact()));
  } else {
    contact_file_.emplace(context.contact_file(), server_.contact(), settings.contact_mode,
                          &control::writer_answers);
    whereabouts = context.contact_file();
  }
  server_.await_readers(settings.rendezvous_readers, whereabouts);
}

}  // namespace sluice::stream
