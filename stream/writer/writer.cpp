#include <sluice/writer.hpp>

#include "stream/model/codec.hpp"
#include "stream/state.hpp"
#include "stream/writer/rank_writer.hpp"
#include "stream/writer/writer_root.hpp"

namespace sluice {

using control::Call;
using stream::Phase;

class [[gnu::visibility("hidden")]] Writer::Impl {
 public:
  Impl(std::string_view name, const Options& options, std::shared_ptr<Cohort> cohort)
      : context_("writer", name, options, std::move(cohort)) {
    const stream::WriterTerms terms = stream::agree_on_terms(context_);
    step_ = terms.first_step;
    Bytes description;
    const auto start_serving = [&] {
      rank_.emplace(context_, context_.collective().rank(), terms.secret);
      description = rank_->describe();
      return ByteView(description);
    };
    context_.collective().exchange({}, start_serving, [&](Reports ranks) {
      root_.emplace(context_, ranks, terms);
      return ByteView();
    });
    if (root_) on_loss_ = context_.collective().on_loss([this](auto& why) { root_->abandon(why); });
  }

  void begin_step() {
    state_.require(Phase::between_steps, "begin_step");
    state_.enter(Phase::in_step);
    rank_->begin_step();
  }

  stream::RankWriter& in_step(const char* call) {
    state_.require(Phase::in_step, call);
    return *rank_;
  }

  stream::ReportBuilder& changes() {
    state_.require_usable();
    return rank_->changes();
  }

  StepOutcome end_step() {
    state_.require(Phase::in_step, "end_step");
    state_.enter(Phase::between_steps);
    const wire::StepDecision& decision = publish();
    rank_->commit(step_++, decision);
    return decision.queued() || decision.spilled() ? StepOutcome::queued : StepOutcome::dropped;
  }

  void cancel_step() {
    in_step("cancel_step").discard();
    state_.enter(Phase::between_steps);
  }

  void close() {
    if (state_.phase() == Phase::closed || state_.is_broken_everywhere()) return release();
    if (state_.phase() == Phase::in_step)
      fail(ErrorCode::invalid_state, "close: step {} is still open; call end_step or cancel_step",
           step_);
    try {
      const wire::StepDecision& decision =
          after_spilling(Call::close,
                         together(
                             Call::close, [this] { return rank_->changes().last_report(); },
                             [this](Reports reports) { return root_->close(reports); }),
                         &stream::WriterRoot::finish_closing);
      recording_ = wire::text(decision.recording());
      rank_->free(decision);
      if (const std::string_view timeout = wire::text(decision.timeout()); !timeout.empty())
        fail(ErrorCode::timeout, "{}", timeout);
    } catch (const std::exception&) {
      if (root_) recording_ = root_->recording();  // A rank may be lost after it is made.
      abandon(current_error());
      release();
      throw;
    }
    release();
  }

  // These may be asked at any time, even after close.
  [[nodiscard]] const stream::StreamContext& context() const { return context_; }
  [[nodiscard]] std::uint64_t step() const { return step_; }
  [[nodiscard]] StepCounts counts() const { return counts_; }
  [[nodiscard]] const std::string& recording() const { return recording_; }
  [[nodiscard]] std::uint64_t staged_bytes() const { return rank_ ? rank_->staged_bytes() : 0; }
  [[nodiscard]] bool step_is_spoiled() const {
    return state_.phase() == Phase::in_step && rank_->is_spoiled();
  }

 private:
  using Reports = control::Collective::Reports;

  const wire::StepDecision& publish() try {
    return after_spilling(Call::end_step,
                          together(
                              Call::end_step, [this] { return rank_->report(); },
                              [this](Reports reports) { return root_->publish(step_, reports); }),
                          &stream::WriterRoot::finish_publishing);
  } catch (const std::exception&) {
    // On a broken stream, readers may have been told of the step all the same. Only a collective
    // may break it: a rank that broke alone would leave the rest waiting.
    if (const Error error = current_error(); stream::breaks_stream(error.code()))
      abandon(error);
    else
      rank_->discard();
    throw;
  }

  const wire::StepDecision& together(Call::Kind kind, FunctionRef<ByteView()> report,
                                     FunctionRef<ByteView(Reports)> decide) {
    const auto& decision = wire::trusted<wire::StepDecision>(
        context_.collective().exchange(state_.call(kind), report, decide));
    if (decision.order() == nullptr) counts_ = stream::from_wire(*decision.counts());
    return decision;
  }

  const wire::StepDecision& after_spilling(Call::Kind kind, const wire::StepDecision& decision,
                                           ByteView (stream::WriterRoot::*finish)(Reports)) {
    if (decision.order() == nullptr) return decision;
    return together(
        kind, [&] { return rank_->spill(decision, kind == Call::close); },
        [&](Reports reports) { return std::invoke(finish, *root_, reports); });
  }

  void abandon(const Error& cause) {
    state_.break_everywhere(cause);
    if (root_) root_->abandon(cause);
  }

  void release() {
    state_.enter(Phase::closed);
    context_.collective().leave();
    root_.reset();
    rank_.reset();
  }

  stream::StreamContext context_;
  stream::StreamState state_;
  // Readers are told before the memory goes.
  std::optional<stream::RankWriter> rank_;
  std::optional<stream::WriterRoot> root_;  // on rank 0
  control::Collective::LossHandler on_loss_;
  std::uint64_t step_ = 0;
  std::string recording_;
  StepCounts counts_;
};

Writer::Writer(std::string_view name, const Options& options, std::shared_ptr<Cohort> cohort) try
    : impl_(std::make_unique<Impl>(name, options, std::move(cohort))) {
} catch (const std::exception&) {
  throw stream::labelled_error("writer", name);
}

Writer::Writer(Writer&&) noexcept = default;

Writer& Writer::operator=(Writer&& other) noexcept {
  stream::dispose_of(std::exchange(impl_, std::move(other.impl_)));
  return *this;
}

Writer::~Writer() { stream::dispose_of(std::move(impl_)); }

Writer::Impl& Writer::impl() const { return stream::usable(impl_, "Writer"); }

void Writer::begin_step() try { impl().begin_step(); } catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

void Writer::put(const PutRequest& request, std::span<const std::byte> data) try {
  impl().in_step("put").put(request, data);
} catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

std::span<std::byte> Writer::allocate(const PutRequest& request) try {
  return impl().in_step("allocate").allocate(request);
} catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

void Writer::reshape(std::string_view name, DimsView shape) try {
  impl().in_step("reshape").reshape(name, shape);
} catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

void Writer::spoil_step(const Error& cause) try {
  impl().in_step("spoil_step").spoil(cause);
} catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

StepOutcome Writer::end_step() try { return impl().end_step(); } catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

void Writer::cancel_step() try { impl().cancel_step(); } catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

void Writer::set_attribute(const Attribute& attribute) try {
  impl().changes().set_attribute(attribute);
} catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

void Writer::remove_attribute(std::string_view name) try {
  impl().changes().remove_attribute(name);
} catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

void Writer::close() try { impl().close(); } catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

std::uint64_t Writer::step() const { return impl().step(); }
bool Writer::step_is_spoiled() const { return impl().step_is_spoiled(); }
StepCounts Writer::counts() const { return impl().counts(); }
const std::string& Writer::recording() const { return impl().recording(); }
std::uint64_t Writer::staged_bytes() const { return impl().staged_bytes(); }

}  // namespace sluice
