#include "stream/writer/rank_writer.hpp"

#include "stream/state.hpp"

namespace sluice::stream {

RankWriter::RankWriter(const StreamContext& context, int rank, const plugin::Secret& secret)
    : server_(context.settings(),
              {SLUICE_ROLE_WRITER, context.host_rank(), secret, context.ranks_on_host()},
              context.log()),
      pool_(server_, rank, report_.regions(), MemoryGuard(context.ranks_on_host())),
      spill_(server_, rank) {}

void RankWriter::begin_step() {
  spoiled_.reset();
  builder_.begin();
}

void RankWriter::put(const PutRequest& request, ByteView data) try {
  builder_.put(request, data);
} catch (const std::exception&) {
  spoil_unless_mistake(current_error());
  throw;
}

std::span<std::byte> RankWriter::allocate(const PutRequest& request) try {
  return builder_.allocate(request);
} catch (const std::exception&) {
  spoil_unless_mistake(current_error());
  throw;
}

void RankWriter::spoil(const Error& cause) {
  if (!spoiled_) spoiled_ = cause;
}

ByteView RankWriter::report() {
  if (spoiled_) fail(spoiled_->code(), "the step is discarded: {}", spoiled_->what());
  builder_.end();
  const std::optional<std::uint64_t> expected = freed_.expected();
  if (expected && pool_.has_chunks_of(*expected)) return report_.report(builder_, std::nullopt);
  return report_.report(builder_, pool_.chunks());
}

ByteView RankWriter::spill(const wire::StepDecision& decision, bool is_closing) {
  spill_.apply(decision);
  return spill_.carry_out(*decision.order(), pool_, is_closing);
}

void RankWriter::commit(std::uint64_t step, const wire::StepDecision& decision) {
  builder_.accepted();
  report_.accepted();
  freed_.note(step, decision, [](std::uint64_t /*old*/) {});
  pool_.stamp(step);
  if (decision.queued())
    pool_.commit(step, builder_.array_bytes() + builder_.values().size());
  else
    pool_.discard();
  free(decision);
  pool_.trim();
}

void RankWriter::free(const wire::StepDecision& decision) {
  for (const wire::Freed& freed : wire::items(decision.freed()))
    pool_.free(freed.step(), freed.retire());
  spill_.apply(decision);
}

// A put that fails through no mistake of the caller's spoils the step for all ranks, or it would be
// published with a hole in it.
void RankWriter::spoil_unless_mistake(const Error& error) {
  if (error.code() == ErrorCode::resource_exhausted || error.code() == ErrorCode::gpu ||
      breaks_stream(error.code()))
    spoil(error);
}

}  // namespace sluice::stream
