#include <algorithm>
#include <cmath>
#include <sluice/reader.hpp>

#include "control/client/reader_protocol.hpp"
#include "stream/context.hpp"
#include "stream/reader/rank_reader.hpp"

namespace sluice {

using control::ByteView;
using control::Call;
using control::fail;

class [[gnu::visibility("hidden")]] Reader::Impl {
 public:
  Impl(std::string_view name, const Options& options, std::shared_ptr<Cohort> cohort)
      : context_("reader", name, options, std::move(cohort)) {
    control::Collective& collective = context_.collective();
    const ByteView introduction = collective.exchange({}, &stream::no_report, [&](auto /*none*/) {
      protocol_.emplace(context_.client_options(), collective.size(), context_.log());
      return protocol_->introduction();
    });
    // The writer counts this reader only once every rank is able to read.
    const auto prepare = [&] {
      rank_reader_.emplace(introduction, context_.settings(), context_.host_rank(), context_.log());
      return ByteView();
    };
    collective.exchange({}, prepare, [this](auto /*none*/) {
      protocol_->join(context_.settings().latest_only);
      return ByteView();
    });
  }

  // Labels whatever `call` throws.
  template <class Function>
  decltype(auto) labelled(Function call) const try {
    return call();
  } catch (const std::exception&) {
    throw stream::labelled_error("reader", context_.name());
  }

  // For the calls that need a step, and cannot harm the stream.
  template <class Function>
  decltype(auto) in_step(const char* name, Function call) {
    return labelled([&]() -> decltype(auto) {
      if (broken_) throw Error(*broken_);
      require(State::in_step, name);
      return call(*rank_reader_);
    });
  }

  StepStatus begin_step(control::Deadline deadline) {
    if (state_ == State::ended) return StepStatus::end_of_stream;
    const ByteView batch = together(
        Call::begin_step, State::between_steps, [] {}, [&] { return protocol_->next(deadline); });
    if (batch.empty()) return StepStatus::not_ready;
    if (!breaking([&] { return rank_reader_->begin_step(batch); })) {
      state_ = State::ended;
      return StepStatus::end_of_stream;
    }
    state_ = State::in_step;
    ++steps_begun_;
    return StepStatus::ok;
  }

  void end_step() {
    together(
        Call::end_step, State::in_step, [this] { wait(); },
        [this] {
          protocol_->release(rank_reader_->step());
          return ByteView();
        });
    rank_reader_->end_step();
    state_ = State::between_steps;
  }

  void close() {
    if (state_ == State::closed) return;
    try {
      const auto finish_gets = [this] {
        if (state_ == State::in_step) wait();
      };
      if (!ranks_know_)
        together(Call::close, state_, finish_gets, [this] { return say_goodbye(); });
    } catch (const Error&) {
      release();
      throw;
    }
    release();
  }

  void wait() {
    breaking([this] { rank_reader_->wait([this] { check_writer(); }); });
  }

  ByteView view(std::string_view name, Type type, std::size_t block) {
    const Variable& variable = rank_reader_->layout().variable(name, type, /*is_value=*/false);
    const stream::BlockPlace& place = rank_reader_->layout().place(variable, block);
    const int writer_rank = variable.blocks[block].writer_rank;
    return breaking(
        [&] { return rank_reader_->view(writer_rank, place, [this] { check_writer(); }); });
  }

  [[nodiscard]] const stream::StreamContext& context() const { return context_; }

  // What may be asked at any time, even after close.
  struct Summary {
    std::uint64_t step = 0;
    std::uint64_t variables_version = 0;
    std::uint64_t attributes_version = 0;
    int writer_ranks = 0;
    StepCounts counts;
  };

  [[nodiscard]] Summary summary() const {
    if (!rank_reader_) return final_summary_;
    return {rank_reader_->step(), rank_reader_->variables_version(),
            rank_reader_->attributes_version(), rank_reader_->router().writer_ranks(),
            rank_reader_->counts()};
  }
  [[nodiscard]] std::vector<Route> routes() const {
    return rank_reader_ ? rank_reader_->router().routes() : final_routes_;
  }
  [[nodiscard]] std::span<const Attribute> attributes() const {
    return rank_reader_ ? rank_reader_->attributes() : final_attributes_;
  }

 private:
  enum class State { between_steps, in_step, ended, closed };

  void require(State needed, const char* call) const {
    if (state_ == needed) return;
    static constexpr std::array circumstances{"no step is open; call begin_step first",
                                              "a step is still open; call end_step first",
                                              "the stream has ended", "the stream is closed"};
    fail(ErrorCode::invalid_state, "{}: {}", call, circumstances.at(std::size_t(state_)));
  }

  // Whatever `call` throws breaks the stream. The other ranks hear at the next collective.
  template <class Function>
  std::invoke_result_t<Function> breaking(Function call) try {
    return call();
  } catch (const std::exception&) {
    if (!broken_) broken_ = control::current_error();
    if (context_.collective().size() == 1) give_up();
    throw;
  }

  // Every rank does `first`, and then rank 0 does `decide`. A rank that is broken takes part once
  // more, to tell the others.
  ByteView together(Call::Kind kind, State needed, control::FunctionRef<void()> first,
                    control::FunctionRef<ByteView()> decide) {
    if (ranks_know_ && state_ != State::closed) throw Error(*broken_);
    if (!broken_ || state_ == State::closed)
      require(needed, kind == Call::begin_step ? "begin_step" : "end_step");
    const auto report = [&] {
      if (broken_) throw Error(*broken_);
      first();
      return ByteView();
    };
    try {
      return context_.collective().exchange({kind, steps_begun_}, report,
                                            [&](auto /*none*/) { return decide(); });
    } catch (const std::exception&) {
      const Error error = control::current_error();
      const bool can_repeat = error.code() == ErrorCode::interrupted && kind == Call::begin_step &&
                              context_.collective().size() == 1;
      if (!can_repeat) {
        broken_ = error;
        give_up();
      }
      throw;
    }
  }

  // Dropping the link tells the writer to pass this reader's steps on. Views and values stay valid.
  void give_up() {
    ranks_know_ = true;
    if (protocol_) last_batch_ = protocol_->yield_batch();
    protocol_.reset();
  }

  void check_writer() {
    if (protocol_) protocol_->check();
  }

  ByteView say_goodbye() {
    try {
      protocol_->leave();
    } catch (const Error&) {
      // A reader that is leaving has no use for news of the writer's end.
    }
    return {};
  }

  void release() {
    final_summary_ = summary();
    final_routes_ = routes();
    final_attributes_ = rank_reader_->attributes();
    state_ = State::closed;
    rank_reader_.reset();
    last_batch_.clear();
    protocol_.reset();
  }

  stream::StreamContext context_;
  std::optional<control::ReaderProtocol> protocol_;  // on rank 0
  std::list<control::Bytes> last_batch_;             // of a subscription that was given up
  std::optional<stream::RankReader> rank_reader_;
  State state_ = State::between_steps;
  std::uint32_t steps_begun_ = 0;
  std::optional<Error> broken_;
  bool ranks_know_ = false;  // that it is broken
  Summary final_summary_;
  std::vector<Route> final_routes_;
  std::vector<Attribute> final_attributes_;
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

StepStatus Reader::begin_step() {
  return impl().labelled([this] { return impl_->begin_step(control::never); });
}

StepStatus Reader::begin_step(std::chrono::duration<double> timeout) {
  return impl().labelled([&] {
    if (std::isnan(timeout.count()))
      fail(ErrorCode::invalid_argument, "the timeout is not a number");
    return impl_->begin_step(control::deadline_after(std::max(timeout, timeout.zero())));
  });
}

void Reader::end_step() {
  impl().labelled([this] { impl_->end_step(); });
}

void Reader::close() {
  impl().labelled([this] { impl_->close(); });
}

std::span<const Variable> Reader::variables() const {
  return impl().in_step("variables", [](auto& step) { return step.layout().variables(); });
}

const Variable& Reader::variable(std::string_view name) const {
  return *impl().in_step("variable", [&](auto& step) { return &step.layout().variable(name); });
}

const Variable* Reader::find_variable(std::string_view name) const {
  return impl().in_step("find_variable", [&](auto& step) { return step.layout().find(name); });
}

void Reader::get(const GetRequest& request, std::span<std::byte> out) {
  impl().in_step("get", [&](auto& step) {
    stream::require_known_size(request.struct_size, sizeof request, "GetRequest");
    step.get(request, out);
  });
}

void Reader::wait() {
  impl().in_step("wait", [this](auto& /*step*/) { impl_->wait(); });
}

std::span<const std::byte> Reader::view(std::string_view name, Type type, std::size_t block) {
  return impl().in_step("view", [&](auto& /*step*/) { return impl_->view(name, type, block); });
}

std::span<const std::byte> Reader::value(std::string_view name, Type type,
                                         std::optional<std::size_t> block) const {
  return impl().in_step("value", [&](auto& step) { return step.value(name, type, block); });
}

std::span<const Attribute> Reader::attributes() const { return impl().attributes(); }

const Attribute* Reader::find_attribute(std::string_view name) const {
  const std::span<const Attribute> all = attributes();
  const auto found = std::ranges::lower_bound(
      all, name, {}, [](const Attribute& each) { return std::string_view(each.name); });
  return found != all.end() && found->name == name ? &*found : nullptr;
}

const Attribute& Reader::checked_attribute(std::string_view name, Type type, bool single) const {
  return *impl().labelled([&] {
    const Attribute* found = find_attribute(name);
    if (found == nullptr) fail(ErrorCode::not_found, "there is no attribute '{}'", name);
    if (found->type != type)
      fail(ErrorCode::type_mismatch, "the attribute '{}' holds {}, not {}", name,
           to_string(found->type), to_string(type));
    if (single && found->is_list)
      fail(ErrorCode::type_mismatch, "the attribute '{}' is a list: read it as a std::vector",
           name);
    return found;
  });
}

std::uint64_t Reader::step() const { return impl().summary().step; }
std::uint64_t Reader::variables_version() const { return impl().summary().variables_version; }
std::uint64_t Reader::attributes_version() const { return impl().summary().attributes_version; }
int Reader::writer_ranks() const { return impl().summary().writer_ranks; }
StepCounts Reader::counts() const { return impl().summary().counts; }
std::vector<Route> Reader::routes() const { return impl().routes(); }

}  // namespace sluice
