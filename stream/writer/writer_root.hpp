// What only the writer's rank 0 has: the records, the control server and the contact file.
#pragma once

#include "control/rendezvous/contact_file.hpp"
#include "control/server/control_server.hpp"
#include "stream/context.hpp"
#include "stream/writer/report_merger.hpp"

namespace sluice::stream {

class WriterRoot {
 public:
  using Reports = control::Collective::Reports;

  // Returns once RendezvousReaderCount readers have come. `ranks` are wire::Ranks, and
  // `memory_share` is what QueueMemoryLimit=auto means.
  WriterRoot(const StreamContext& context, Reports ranks, const control::Key& secret,
             std::uint64_t memory_share);

  // Each returns a wire::StepDecision, valid until the next.
  ByteView publish(std::uint64_t step, Reports reports);
  ByteView close(Reports reports) { return server_.close(merger_.attributes(reports)); }

  void abandon(const Error& cause) { server_.abandon(fmt::format("failed: {}", cause.what())); }

 private:
  control::Catalog catalog_;
  ReportMerger merger_;
  control::ControlServer server_;
  std::optional<control::ContactFile> contact_file_;
};

}  // namespace sluice::stream
