#include "stream/reader/reader_impl.hpp"

#include <algorithm>

namespace sluice {

using control::Call;
using stream::Phase;

Reader::Impl::Impl(std::string_view name, const Options& options, std::shared_ptr<Cohort> cohort,
                   const stream::WriterSession::Approach& approach)
    : context_("reader", name, options, std::move(cohort)) {
  const stream::Settings& settings = context_.settings();
  const bool is_wanted = settings.reconnect_timeout != Seconds(0);
  if (is_wanted && !settings.contact.empty())
    fail(ErrorCode::invalid_option,
         "ReconnectTimeoutSecs needs a contact file, since Contact names only one run");
  join(approach);
  // The ranks' options may differ, and rank 0's decide.
  const bool reconnects = is_wanted && !recorded_steps_ && !approach.sole_writer;
  reconnects_ =
      context_.collective()
          .exchange({}, &stream::no_report, [&](auto /*none*/) { return bytes_of(reconnects); })
          .front() != std::byte{};
}

void Reader::Impl::join(const stream::WriterSession::Approach& approach) {
  session_ = stream::WriterSession::open(context_, approach);
  run_ = session_->run();
  recorded_steps_ = session_->recorded_steps();
  writer_ranks_ = static_cast<int>(session_->writer_ranks());
  rank_.emplace(*session_, context_);
}

StepStatus Reader::Impl::begin_step(Deadline deadline) {
  if (state_.phase() == Phase::ended) return StepStatus::end_of_stream;
  state_.require_for_collective(Phase::between_steps, "begin_step");
  for (;;) {
    if (interlude_)
      if (const std::optional<StepStatus> status = await_next_run(deadline)) return *status;
    ByteView news;
    try {
      news = together(Call::begin_step,
                      [&] { return rank_->steps().news_to_begin(session_->protocol(), deadline); });
    } catch (const Error&) {
      if (interlude_) continue;
      throw;
    }
    const StepStatus status = take_next(news);
    if (status != StepStatus::end_of_stream || !reconnects_) return status;
    together(Call::close, [this] { return say_goodbye(); });
    begin_interlude(std::nullopt);
  }
}

// Empty once this reader has joined it.
std::optional<StepStatus> Reader::Impl::await_next_run(Deadline deadline) {
  const Deadline until = std::min(deadline, interlude_->deadline);
  try {
    join({.timeout =
              until == never ? Seconds(-1) : std::max<Seconds>(until - Clock::now(), Seconds(0))});
    interlude_.reset();
    return std::nullopt;
  } catch (const std::exception&) {
    const Error error = current_error();
    if (error.code() == ErrorCode::interrupted && context_.collective().size() == 1) throw;
    // A writer may also go away again while it is being joined.
    if (!error.timed_out() && error.code() != ErrorCode::peer_lost) {
      break_everywhere(error);
      throw;
    }
  }
  enum class Verdict : std::uint8_t { try_again, not_ready, give_up } verdict{};
  verdict =
      load<Verdict>(context_.collective().exchange({}, &stream::no_report, [&](auto /*none*/) {
        const Clock::time_point now = Clock::now();
        if (now >= until)
          verdict = now >= interlude_->deadline ? Verdict::give_up : Verdict::not_ready;
        return bytes_of(verdict);
      }));
  if (verdict == Verdict::try_again) return await_next_run(deadline);
  if (verdict == Verdict::not_ready) return StepStatus::not_ready;
  if (const std::optional<Error>& cause = interlude_->cause) {
    break_everywhere(
        {cause->code(), fmt::format("{}; and no new run began within ReconnectTimeoutSecs={}",
                                    cause->what(), context_.settings().reconnect_timeout.count())});
    state_.require_usable();
  }
  state_.enter(Phase::ended);
  return StepStatus::end_of_stream;
}

void Reader::Impl::begin_interlude(std::optional<Error> cause) {
  if (context_.collective().rank() == 0)
    context_.log()(cause ? Log::warning : Log::info, "waiting for the next run: {}",
                   cause ? cause->what() : "the writer has closed");
  drop_session();
  state_ = {};
  interlude_ = {std::move(cause), deadline_after(context_.settings().reconnect_timeout)};
}

bool Reader::Impl::outlives(const Error& error) const {
  return reconnects_ && error.code() == ErrorCode::peer_lost;
}

void Reader::Impl::seek(std::uint64_t step) {
  if (state_.phase() != Phase::ended) state_.require(Phase::between_steps, "seek");
  if (!recorded_steps_)
    fail(ErrorCode::invalid_state, "seek: this is a live stream, whose steps come in order");
  const std::vector<std::uint64_t>& steps = *recorded_steps_;
  if (!std::ranges::binary_search(steps, step))
    fail(ErrorCode::not_found, "the recording has no step {}; it has {}", step,
         steps.empty()
             ? "none"
             : fmt::format("{} from {} to {}", steps.size(), steps.front(), steps.back()));
  together(Call::seek, [&] {
    session_->seek(step);
    return ByteView();
  });
  state_.enter(Phase::between_steps);
}

void Reader::Impl::get(const GetRequest& request, std::span<std::byte> out) {
  state_.require(Phase::in_step, "get");
  rank_->get(request, out);
}

void Reader::Impl::wait() {
  state_.require(Phase::in_step, "wait");
  try {
    rank_->wait();
  } catch (const std::exception&) {
    break_here();
  }
}

ByteView Reader::Impl::view(std::string_view name, Type type, std::size_t block) {
  const stream::VariableLayout& variable =
      step("view").layout().variable(name, type, /*is_value=*/false);
  const stream::BlockPlace place = variable.block(block).place();
  try {
    return rank_->view(variable, block, place);
  } catch (const std::exception&) {
    break_here();
  }
}

void Reader::Impl::end_step() {
  state_.require_for_collective(Phase::in_step, "end_step");
  const ByteView news = together(Call::end_step, [this] { return release_step(); });
  state_.enter(Phase::between_steps);
  try {
    rank_->end_step(news);
  } catch (const std::exception&) {
    state_.break_here(current_error());  // This step has ended well, and on every rank.
  }
}

// Every rank has all its bytes by now, so a death that is outlived can wait for begin_step.
ByteView Reader::Impl::release_step() try {
  session_->protocol().release(number_);
  return rank_->steps().news(session_->protocol());
} catch (const Error& error) {
  if (!outlives(error)) throw;
  return {};
}

void Reader::Impl::close() {
  if (state_.phase() == Phase::closed) return;
  const auto release = [this] {
    drop_session();
    state_.enter(Phase::closed);
    context_.collective().leave();
  };
  try {
    if (!state_.is_broken_everywhere() && !interlude_)
      together(Call::close, [this] { return say_goodbye(); });
  } catch (const std::exception&) {
    release();
    throw;
  }
  release();
}

const stream::Step& Reader::Impl::step(const char* call) const {
  state_.require(Phase::in_step, call);
  return rank_->step();
}

bool Reader::Impl::has_next() {
  state_.require(Phase::between_steps, "begin_step");
  control::StepSource& source = session_->protocol();
  return (source.has_next() || !rank_->steps().upcoming().empty()) && !source.is_quiet();
}

std::vector<Route> Reader::Impl::routes() const {
  if (!session_) return final_routes_;
  const auto turn = session_->take_turn();
  return session_->router().routes();
}

// Every rank completes its gets, and then rank 0 does `decide`.
ByteView Reader::Impl::together(Call::Kind kind, FunctionRef<ByteView()> decide) try {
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
  const bool can_repeat = error.code() == ErrorCode::recording ||
                          (error.code() == ErrorCode::interrupted && kind == Call::begin_step &&
                           context_.collective().size() == 1);
  if (outlives(error) && kind != Call::close)
    begin_interlude(error);
  else if (!can_repeat)
    break_everywhere(error);
  throw;
}

StepStatus Reader::Impl::take_next(ByteView news) try {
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
void Reader::Impl::break_here() {
  const Error error = current_error();
  if (error.code() == ErrorCode::recording) throw Error(error);
  state_.break_here(error);
  if (context_.collective().size() == 1 && !outlives(error)) break_everywhere(error);
  throw Error(error);
}

void Reader::Impl::break_everywhere(const Error& cause) {
  state_.break_everywhere(cause);
  if (rank_) rank_->stop();
  if (session_) session_->hang_up();
}

ByteView Reader::Impl::say_goodbye() {
  try {
    session_->protocol().leave();
  } catch (const Error&) {
    // A reader that is leaving has no use for news of the writer's end.
  }
  return {};
}

void Reader::Impl::drop_session() {
  final_routes_ = routes();
  rank_.reset();
  session_.reset();
}

}  // namespace sluice
