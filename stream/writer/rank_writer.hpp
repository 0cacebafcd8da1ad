// A writer rank's side of the data: its planes, its staging memory and the open step.
#pragma once

#include "stream/context.hpp"
#include "stream/writer/freed_steps.hpp"
#include "stream/writer/rank_spill.hpp"

namespace sluice::stream {

class RankWriter {
 public:
  RankWriter(const StreamContext& context, int rank, const plugin::Secret& secret);

  // A wire::Rank.
  [[nodiscard]] Bytes describe() const { return server_.describe(); }
  [[nodiscard]] std::uint64_t staged_bytes() const { return pool_.staged_bytes(); }
  ReportBuilder& changes() { return report_; }

  void begin_step();
  void put(const PutRequest& request, ByteView data);
  std::span<std::byte> allocate(const PutRequest& request);
  void reshape(std::string_view name, DimsView shape) { builder_.reshape(name, shape); }
  void spoil(const Error& cause);
  [[nodiscard]] bool is_spoiled() const { return spoiled_.has_value(); }

  // Ends the open step with a wire::Report, or with the error that spoiled it.
  ByteView report();
  // A wire::SpillReport on the decision's order.
  ByteView spill(const wire::StepDecision& decision, bool is_closing);
  // One of these follows, unless the stream breaks.
  void commit(std::uint64_t step, const wire::StepDecision& decision);
  void discard() { pool_.discard(); }
  // Takes back the memory and the files of the steps that the decision frees.
  void free(const wire::StepDecision& decision);

 private:
  void spoil_unless_mistake(const Error& error);

  // The memory goes before the planes.
  DataServer server_;
  ReportBuilder report_;
  StagingPool pool_;
  StepBuilder builder_{pool_};
  FreedSteps freed_;
  RankSpill spill_;
  std::optional<Error> spoiled_;
};

}  // namespace sluice::stream
