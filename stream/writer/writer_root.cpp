#include "stream/writer/writer_root.hpp"

#include <algorithm>

namespace sluice::stream {

WriterRoot::WriterRoot(const StreamContext& context, Reports ranks, const WriterTerms& terms)
    : log_(context.log()),
      merger_(catalog_, ranks.size()),
      spill_(context, terms.memory_share),
      publisher_(context, context.settings().queue, catalog_, ranks, terms) {}

// Saving them would take the other ranks, which a destructor must not wait for.
WriterRoot::~WriterRoot() {
  try {
    const auto kept = publisher_.server().kept_steps();
    const auto is_unsaved = [this](const auto& step) {
      return step.is_unread && !spill_.has(step.number);
    };
    if (const auto lost = kept ? std::ranges::count_if(*kept, is_unsaved) : 0; lost > 0)
      log_(Log::warning,
           "the stream was not closed, so {} steps that were kept in memory for a reader are lost",
           lost);
  } catch (const std::exception&) {
    // Only the warning is missing.
  }
}

ByteView WriterRoot::publish(std::uint64_t step, Reports reports) {
  step_ = merger_.merge(step, reports);
  const ByteView decision = publisher_.server().publish(step_, Disk::has_room);
  return decision.empty() ? order_spill() : conclude_step(decision, {});
}

// While a reader works through a full spill, the step waits only until some room has come back.
ByteView WriterRoot::order_spill() {
  for (control::ControlServer& server = publisher_.server();;) {
    for (const wire::Freed& freed : server.freed_steps())
      if (spill_.has(freed.step())) spill_.withdraw(freed.step());
    if (std::vector<control::StepDescription> steps = steps_to_spill(); !steps.empty())
      return order(std::move(steps));
    if (const ByteView decision = server.publish(step_, Disk::is_full); !decision.empty())
      return conclude_step(decision, {});
  }
}

// None if they do not fit.
std::vector<control::StepDescription> WriterRoot::steps_to_spill() {
  control::ControlServer& server = publisher_.server();
  if (!spill_.has_room({1, step_.total_bytes})) return {};
  kept_ = may_have_unsaved_steps_ ? server.kept_steps() : std::nullopt;
  Spill::Need need{1, step_.total_bytes};
  std::vector<control::StepDescription> steps;
  if (kept_) {
    for (const control::UnfinishedStep& step : *kept_) {
      if (spill_.has(step.number)) continue;
      steps.push_back(step.description());
      need = {need.steps + 1, need.bytes + step.total_bytes};
    }
  } else if (may_have_unsaved_steps_) {
    need.reserve = server.bytes_in_memory();
  }
  if (!spill_.has_room(need)) return {};
  steps.push_back(step_);
  return steps;
}

ByteView WriterRoot::order(std::vector<control::StepDescription> steps) {
  const auto dropped = wire::add_list(wire::reuse(builder_), spill_.take_dropped_segments());
  const auto order = spill_.order(builder_, std::move(steps));
  const wire::Counts none;
  return wire::finish(
      builder_, wire::CreateStepDecision(builder_, false, &none, {}, order, false, false, dropped));
}

ByteView WriterRoot::finish_publishing(Reports spill_reports) {
  step_.stored = spill_.complete(spill_reports);
  const bool spilled = !step_.stored.empty();
  if (spilled) {
    step_.placement = nullptr;
    only_on_disk_.insert(step_.number);
  }
  return conclude_step(publisher_.server().publish(step_), {spilled, !spilled});
}

ByteView WriterRoot::conclude_step(ByteView decision, const Addendum& addendum) try {
  may_have_unsaved_steps_ = !addendum.spilled || (may_have_unsaved_steps_ && !kept_);
  kept_.reset();
  const std::uint64_t number = std::exchange(step_, {}).number;
  if (spill_.has_begun()) decision = amended(wire::trusted<wire::StepDecision>(decision), addendum);
  merger_.note(number, wire::trusted<wire::StepDecision>(decision));
  return decision;
} catch (const std::exception&) {
  // Readers have been told of the step, so the ranks must not discard it and go on.
  fail(ErrorCode::internal, "cannot keep track of a step: {}", current_error().what());
}

ByteView WriterRoot::amended(const wire::StepDecision& decision, const Addendum& addendum) {
  std::vector<wire::Freed> staged;
  for (const wire::Freed& freed : wire::items(decision.freed())) {
    if (!final_attributes_ && spill_.has(freed.step())) spill_.withdraw(freed.step());
    if (only_on_disk_.erase(freed.step()) == 0) staged.push_back(freed);
  }
  const auto freed = wire::add_structs(wire::reuse(builder_), staged);
  const auto dropped = wire::add_list(builder_, spill_.take_dropped_segments());
  const auto recording = builder_.CreateString(addendum.recording);
  const auto timeout = builder_.CreateString(addendum.timeout);
  return wire::finish(
      builder_,
      wire::CreateStepDecision(builder_, decision.queued(), decision.counts(), freed, {},
                               addendum.spilled, addendum.undo_order, dropped, recording, timeout));
}

// Steps that a live reader was too slow for are recorded only if others are on disk already.
ByteView WriterRoot::close(Reports reports) {
  final_attributes_ = merger_.attributes(reports);
  closing_ = publisher_.server().close(final_attributes_);
  const auto& unfinished = closing_.unfinished;
  for (const wire::Freed& freed :
       wire::items(wire::trusted<wire::StepDecision>(closing_.decision).freed()))
    if (spill_.has(freed.step()) &&
        !std::ranges::binary_search(unfinished, freed.step(), {}, &control::UnfinishedStep::number))
      spill_.withdraw(freed.step());
  const auto is_on_disk = [this](const control::UnfinishedStep& step) {
    return spill_.has(step.number);
  };
  if (unfinished.empty() || !(closing_.has_vacancy || std::ranges::any_of(unfinished, is_on_disk)))
    return conclude_stream(/*undo_order=*/false);

  std::vector<control::StepDescription> steps;
  std::uint64_t bytes = 0;
  for (const control::UnfinishedStep& step : unfinished) {
    if (is_on_disk(step)) continue;
    if (!spill_.has_room(
            {.steps = steps.size() + 1, .bytes = bytes += step.total_bytes, .is_last = true}))
      break;
    steps.push_back(step.description());
  }
  // Even with no step, it has the ranks wait for their disks.
  return order(std::move(steps));
}

ByteView WriterRoot::finish_closing(Reports spill_reports) {
  return conclude_stream(/*undo_order=*/spill_.complete(spill_reports).empty());
}

ByteView WriterRoot::conclude_stream(bool undo_order) {
  std::vector<std::uint64_t> recorded;
  std::uint64_t unread = 0;
  for (const control::UnfinishedStep& step : closing_.unfinished) {
    if (!spill_.has(step.number)) continue;
    recorded.push_back(step.number);
    unread += step.is_unread ? 1 : 0;
  }
  recording_ = spill_.finish(final_attributes_);
  if (!recording_.empty())
    log_(Log::warning, "{} steps that a reader missed, from {} to {}, are in the recording {}",
         recorded.size(), recorded.front(), recorded.back(), recording_);
  publisher_.server().report_unread(unread);
  return amended(wire::trusted<wire::StepDecision>(closing_.decision),
                 {false, undo_order, recording_, closing_.timeout ? closing_.timeout->what() : ""});
}

}  // namespace sluice::stream
