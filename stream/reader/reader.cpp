#include <cmath>
#include <sluice/reader.hpp>

#include "stream/model/attribute_table.hpp"
#include "stream/reader/rank_reader.hpp"
#include "stream/state.hpp"

namespace sluice {

using control::Call;
using stream::Phase;

class [[gnu::visibility("hidden")]] Reader::Impl {
 public:
  Impl(std::string_view name, const Options& options, std::shared_ptr<Cohort> cohort)
      : context_("reader", name, options, std::move(cohort)),
        session_(stream::WriterSession::open(context_)),
        writer_ranks_(static_cast<int>(session_->router().writer_ranks())),
        rank_(std::in_place, *session_, context_) {}

  StepStatus begin_step(Deadline deadline) {
    if (state_.phase() == Phase::ended) return StepStatus::end_of_stream;
    state_.require_for_collective(Phase::between_steps, "begin_step");
    return take_next(together(Call::begin_step, [&] {
      return rank_->steps().news_to_begin(session_->protocol(), deadline);
    }));
  }

  void get(const GetRequest& request, std::span<std::byte> out) {
    state_.require(Phase::in_step, "get");
    rank_->get(request, out);
  }

  void wait() {
    state_.require(Phase::in_step, "wait");
    try {
      rank_->wait();
    } catch (const std::exception&) {
      break_here();
    }
  }

  ByteView view(std::string_view name, Type type, std::size_t block) {
    const stream::VariableLayout& variable =
        step("view").layout().variable(name, type, /*is_value=*/false);
    const stream::BlockPlace place = variable.block(block).place();
    try {
      return rank_->view(variable, block, place);
    } catch (const std::exception&) {
      break_here();
    }
  }

  void end_step() {
    state_.require_for_collective(Phase::in_step, "end_step");
    const ByteView news = together(Call::end_step, [this] {
      session_->protocol().release(number_);
      return rank_->steps().news(session_->protocol());
    });
    state_.enter(Phase::between_steps);
    try {
      rank_->end_step(news);
    } catch (const std::exception&) {
      state_.break_here(current_error());  // This step has ended well, and on every rank.
    }
  }

  void close() {
    if (state_.phase() == Phase::closed) return;
    try {
      if (!state_.is_broken_everywhere()) together(Call::close, [this] { return say_goodbye(); });
    } catch (const std::exception&) {
      release();
      throw;
    }
    release();
  }

  [[nodiscard]] const stream::Step& step(const char* call) const {
    state_.require(Phase::in_step, call);
    return rank_->step();
  }

  // These may be asked at any time, even after close.
  [[nodiscard]] const stream::StreamContext& context() const { return context_; }
  [[nodiscard]] std::uint64_t number() const { return number_; }
  [[nodiscard]] const StepCounts& counts() const { return counts_; }
  [[nodiscard]] const stream::RecordPtr& variables() const { return variables_; }
  [[nodiscard]] std::uint64_t variables_version() const { return variables_version_; }
  [[nodiscard]] const stream::AttributeTable& attributes() const { return attributes_; }
  [[nodiscard]] int writer_ranks() const { return writer_ranks_; }
  [[nodiscard]] std::vector<Route> routes() const {
    if (!session_) return final_routes_;
    const auto turn = session_->take_turn();
    return session_->router().routes();
  }

 private:
  // Every rank completes its gets, and then rank 0 does `decide`.
  ByteView together(Call::Kind kind, FunctionRef<ByteView()> decide) try {
    const auto finish_gets = [&] {
      state_.require_usable();
      if (state_.phase() == Phase::in_step) rank_->finish_step();
      if (kind == Call::close) rank_->stop();
      return ByteView();
    };
    return context_.collective().exchange(state_.call(kind), finish_gets,
                                          [&](auto /*none*/) { return decide(); });
  } catch (const std::exception&) {
    const Error error = current_error();
    const bool can_repeat = error.code() == ErrorCode::interrupted && kind == Call::begin_step &&
                            context_.collective().size() == 1;
    if (!can_repeat) break_everywhere(error);
    throw;
  }

  StepStatus take_next(ByteView news) try {
    if (!rank_->begin_step(news)) return StepStatus::not_ready;
    const stream::Step& step = rank_->step();
    counts_ = step.counts();
    if (step.attributes()) attributes_.select(step.attributes());
    state_.enter(step.is_end() ? Phase::ended : Phase::in_step);
    if (step.is_end()) return StepStatus::end_of_stream;
    number_ = step.number();
    if (variables_ != step.layout().set()) {
      variables_ = step.layout().set();
      ++variables_version_;
    }
    return StepStatus::ok;
  } catch (const std::exception&) {
    break_here();
  }

  // Throws the exception in flight on. The other ranks hear of it at the next collective.
  [[noreturn]] void break_here() {
    const Error error = current_error();
    state_.break_here(error);
    if (context_.collective().size() == 1) break_everywhere(error);
    throw Error(error);
  }

  void break_everywhere(const Error& cause) {
    state_.break_everywhere(cause);
    rank_->stop();
    session_->hang_up();
  }

  ByteView say_goodbye() {
    try {
      session_->protocol().leave();
    } catch (const Error&) {
      // A reader that is leaving has no use for news of the writer's end.
    }
    return {};
  }

  void release() {
    final_routes_ = routes();
    state_.enter(Phase::closed);
    context_.collective().leave();
    rank_.reset();
    session_.reset();
  }

  stream::StreamContext context_;
  stream::StreamState state_;
  std::unique_ptr<stream::WriterSession> session_;
  int writer_ranks_;
  std::uint64_t number_ = 0;
  StepCounts counts_;
  stream::RecordPtr variables_;
  std::uint64_t variables_version_ = 0;
  stream::AttributeTable attributes_;
  std::optional<stream::RankReader> rank_;
  std::vector<Route> final_routes_;
};

Reader::Reader(std::string_view name, const Options& options, std::shared_ptr<Cohort> cohort) try
    : impl_(std::make_unique<Impl>(name, options, std::move(cohort))) {
} catch (const std::exception&) {
  throw stream::labelled_error("reader", name);
}

Reader::Reader(Reader&&) noexcept = default;

Reader& Reader::operator=(Reader&& other) noexcept {
  stream::dispose_of(std::exchange(impl_, std::move(other.impl_)));
  return *this;
}

Reader::~Reader() { stream::dispose_of(std::move(impl_)); }

Reader::Impl& Reader::impl() const { return stream::usable(impl_, "Reader"); }

StepStatus Reader::begin_step() { return begin_step(Seconds::max()); }

StepStatus Reader::begin_step(std::chrono::duration<double> timeout) try {
  if (std::isnan(timeout.count())) fail(ErrorCode::invalid_argument, "the timeout is not a number");
  return impl().begin_step(deadline_after(std::max(timeout, timeout.zero())));
} catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

void Reader::end_step() try { impl().end_step(); } catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

void Reader::close() try { impl().close(); } catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

std::span<const Variable> Reader::variables() const try {
  return impl().step("variables").layout().variables();
} catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

const Variable& Reader::variable(std::string_view name) const try {
  return impl().step("variable").layout().variable(name).decoded();
} catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

const Variable* Reader::find_variable(std::string_view name) const try {
  stream::VariableLayout* variable = impl().step("find_variable").layout().find(name);
  return variable != nullptr ? &variable->decoded() : nullptr;
} catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

void Reader::get(const GetRequest& request, std::span<std::byte> out) try {
  impl().get(request, out);
} catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

void Reader::wait() try { impl().wait(); } catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

ByteView Reader::view(std::string_view name, Type type, std::size_t block) try {
  return impl().view(name, type, block);
} catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

ByteView Reader::value(std::string_view name, Type type, std::optional<std::size_t> block) const
    try {
  return impl().step("value").value(name, type, block);
} catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

const Attribute& Reader::checked_attribute(std::string_view name, Type type, bool single) const
    try {
  return impl().attributes().get(name, type, single);
} catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

const Attribute* Reader::find_attribute(std::string_view name) const {
  return impl().attributes().find(name);
}

Contents Reader::contents() const { return {impl().variables(), impl().attributes().set()}; }
std::span<const Attribute> Reader::attributes() const { return impl().attributes().all(); }
std::uint64_t Reader::step() const { return impl().number(); }
std::uint64_t Reader::variables_version() const { return impl().variables_version(); }
std::uint64_t Reader::attributes_version() const { return impl().attributes().version(); }
int Reader::writer_ranks() const { return impl().writer_ranks(); }
StepCounts Reader::counts() const { return impl().counts(); }
std::vector<Route> Reader::routes() const { return impl().routes(); }

}  // namespace sluice
