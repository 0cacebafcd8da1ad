#pragma once

// How a job's rank 0 becomes a stream's writer, whether its steps are put or replayed.
#include "control/rendezvous/contact_file.hpp"
#include "control/server/control_server.hpp"
#include "stream/context.hpp"

namespace sluice::stream {

struct WriterTerms {
  control::Key secret;
  std::uint64_t memory_share;  // the least that any rank has for QueueMemoryLimit=auto
  std::uint64_t first_step;    // rank 0's, which alone may have read the checkpoint
};

// Collective.
WriterTerms agree_on_terms(StreamContext& context);

// The control server, and the contact that leads to it.
class Publisher {
 public:
  // Returns once RendezvousReaderCount readers have come. `ranks` are wire::Ranks. In a replay,
  // they serve the blocks of `writer_ranks` others.
  Publisher(const StreamContext& context, const control::QueuePolicy& queue,
            control::Catalog& catalog, control::Reports ranks, const WriterTerms& terms,
            std::uint32_t writer_ranks = 0);

  control::ControlServer& server() { return server_; }
  void abandon(const Error& cause) { server_.abandon(fmt::format("failed: {}", cause.what())); }

 private:
  control::ControlServer server_;
  std::optional<control::ContactFile> contact_file_;
};

}  // namespace sluice::stream
