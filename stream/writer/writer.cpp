#include <sluice/writer.hpp>

#include "control/rendezvous/contact_file.hpp"
#include "control/server/control_server.hpp"
#include "stream/context.hpp"
#include "stream/model/codec.hpp"
#include "stream/writer/report_merger.hpp"
#include "stream/writer/staging_pool.hpp"

namespace sluice {
namespace stream {
namespace {

using control::Call;
using control::Collective;

// What only rank 0 has.
class WriterRoot {
 public:
  WriterRoot(const StreamContext& context, Collective::Reports ranks, const control::Key& secret,
             std::uint64_t memory_share)
      : merger_(catalog_, ranks.size()),
        control_(server_options(context.settings(), memory_share),
                 {control::Job::this_one(static_cast<int>(ranks.size())), roster(ranks), secret},
                 catalog_, context.log()) {
    const Settings& settings = context.settings();
    std::string whereabouts = "the contact in the log";
    if (settings.contact_on_screen) {
      context.log().write(Log::info,
                          "give readers the option Contact=" + to_word(control_.contact()));
    } else {
      const std::filesystem::path path = control::contact_path(context.name());
      contact_file_.emplace(path, control_.contact(), settings.contact_mode,
                            &control::writer_answers);
      whereabouts = absolute(path);
    }
    control_.await_readers(settings.rendezvous_readers, whereabouts);
  }

  ByteView publish(std::uint64_t step, Collective::Reports reports) {
    return control_.publish(merger_.merge(step, reports));
  }
  ByteView close(Collective::Reports reports) {
    return control_.close(merger_.attributes(reports));
  }
  control::ControlServer& control() { return control_; }

 private:
  static control::ServerOptions server_options(const Settings& settings,
                                               std::uint64_t memory_share) {
    control::QueuePolicy queue = settings.queue;
    if (settings.automatic_memory_limit) queue.memory_limit = memory_share;
    return {queue,
            settings.discard_when_full,
            settings.control_interface,
            settings.control_ring,
            settings.open_timeout,
            settings.peer_timeout,
            settings.close_timeout};
  }

  control::RecordPtr roster(Collective::Reports ranks) {
    std::vector<control::RecordPtr> members;
    for (const ByteView rank : ranks)
      members.push_back(catalog_.make(wire::RecordKind::rank, rank));
    return catalog_.make(wire::RecordKind::roster, {}, std::move(members));
  }

  control::Catalog catalog_;
  ReportMerger merger_;
  control::ControlServer control_;
  std::optional<control::ContactFile> contact_file_;
};

// A writer between its constructor and close. Its members go in the reverse order: readers are
// told first, then the memory goes, and last the planes.
class OpenWriter {
 public:
  explicit OpenWriter(StreamContext& context) : context_(context) {
    Collective& collective = context.collective();
    control::Key secret{};
    // What QueueMemoryLimit=auto means for this rank, and then on rank 0 the least of all.
    std::uint64_t memory_share = 0;
    const auto measure_memory = [&] {
      memory_share = control::spare_memory().capacity / 4 / context.ranks_on_host();
      return control::bytes_of(memory_share);
    };
    const auto make_secret = [&](Collective::Reports shares) {
      for (const ByteView share : shares)
        memory_share = std::min(memory_share, control::load<std::uint64_t>(share));
      control::fill_random(secret);
      return ByteView(secret);
    };
    secret = control::load<control::Key>(collective.exchange({}, measure_memory, make_secret));
    Bytes description;
    const auto start_serving = [&] {
      server_.emplace(context.settings(),
                      PlaneIdentity{SLUICE_ROLE_WRITER, context.host_rank(), secret},
                      context.log());
      pool_.emplace(*server_, collective.rank(), report_.regions(),
                    control::MemoryGuard(context.ranks_on_host()));
      description = server_->describe();
      return ByteView(description);
    };
    collective.exchange({}, start_serving, [&](Collective::Reports ranks) {
      root_ = std::make_unique<WriterRoot>(context, ranks, secret, memory_share);
      return ByteView();
    });
  }

  void begin_step() {
    if (in_step_) fail(ErrorCode::invalid_state, "begin_step: step {} is still open", step_);
    in_step_ = true;
    ++steps_begun_;
    spoiled_.reset();
    builder_.begin();
  }

  // A put that fails through no mistake of the caller's spoils the step for all ranks, or it would
  // be published with a hole in it.
  template <class Put>
  auto stage(const char* call, const PutRequest& request, Put put) {
    require_known_size(request.struct_size, sizeof request, "PutRequest");
    require_step(call);
    try {
      return put(builder_);
    } catch (const std::exception&) {
      const Error error = control::current_error();
      const bool spoils =
          error.code() == ErrorCode::resource_exhausted || breaks_stream(error.code());
      if (spoils && !spoiled_) spoiled_ = error;
      throw;
    }
  }

  StepOutcome end_step() {
    require_step("end_step");
    in_step_ = false;
    const wire::StepDecision& decision = submit();
    builder_.layout_accepted();
    report_.accepted();
    if (decision.queued())
      pool_->commit(step_, builder_.bytes());
    else
      pool_->discard();
    ++step_;
    apply(decision);
    pool_->trim();
    return decision.queued() ? StepOutcome::queued : StepOutcome::dropped;
  }

  void cancel_step() {
    require_step("cancel_step");
    in_step_ = false;
    pool_->discard();
  }

  void spoil_step(const Error& cause) {
    require_step("spoil_step");
    if (!spoiled_) spoiled_ = cause;
  }

  void reshape(std::string_view name, DimsView shape) {
    require_step("reshape");
    builder_.reshape(name, shape);
  }

  void require_no_step() const {
    if (in_step_)
      fail(ErrorCode::invalid_state, "close: step {} is still open; call end_step or cancel_step",
           step_);
  }

  void close() {
    const auto report = [this] { return report_.last_report(); };
    const auto drain = [this](Collective::Reports reports) { return root_->close(reports); };
    apply(wire::trusted<wire::StepDecision>(
        context_.collective().exchange({Call::close, steps_begun_}, report, drain)));
  }

  void abandon(const Error& cause) {
    if (root_) root_->control().abandon(fmt::format("failed: {}", cause.what()));
  }

  ReportBuilder& reporter() { return report_; }
  [[nodiscard]] std::uint64_t step() const { return step_; }
  [[nodiscard]] bool step_is_spoiled() const { return in_step_ && spoiled_; }
  [[nodiscard]] const StepCounts& counts() const { return counts_; }
  [[nodiscard]] std::uint64_t staged_bytes() const { return pool_->staged_bytes(); }

 private:
  void require_step(const char* call) const {
    if (!in_step_)
      fail(ErrorCode::invalid_state, "{}: no step is open; call begin_step first", call);
  }

  const wire::StepDecision& submit() {
    const auto report = [this] {
      if (spoiled_) fail(spoiled_->code(), "the step is discarded: {}", spoiled_->what());
      builder_.end();
      return report_.report(builder_, pool_->chunks());
    };
    const auto decide = [this](Collective::Reports reports) {
      return root_->publish(step_, reports);
    };
    try {
      return wire::trusted<wire::StepDecision>(
          context_.collective().exchange({Call::end_step, steps_begun_}, report, decide));
    } catch (const std::exception&) {
      // On a broken stream, readers may have been told of the step all the same.
      if (!breaks_stream(control::current_error().code())) pool_->discard();
      throw;
    }
  }

  void apply(const wire::StepDecision& decision) {
    counts_ = from_wire(*decision.counts());
    for (const wire::Freed& freed : wire::items(decision.freed()))
      pool_->free(freed.step(), freed.retire());
  }

  StreamContext& context_;
  std::optional<DataServer> server_;
  ReportBuilder report_;
  std::optional<StagingPool> pool_;
  StepBuilder builder_{[this](std::uint64_t bytes) { return pool_->take(bytes); }};
  std::unique_ptr<WriterRoot> root_;
  std::uint64_t step_ = 0;
  std::uint32_t steps_begun_ = 0;
  bool in_step_ = false;
  std::optional<Error> spoiled_;
  StepCounts counts_;
};

}  // namespace
}  // namespace stream

class [[gnu::visibility("hidden")]] Writer::Impl {
 public:
  Impl(std::string_view name, const Options& options, std::shared_ptr<Cohort> cohort)
      : context_("writer", name, options, std::move(cohort)), open_(std::in_place, context_) {}

  // Labels whatever `call` throws.
  template <class Call>
  auto operator()(Call call) {
    if (broken_) throw Error(*broken_);
    try {
      if (!open_) control::fail(ErrorCode::invalid_state, "the stream is closed");
      return call(*open_);
    } catch (const std::exception&) {
      throw stream::labelled_error("writer", context_.name());
    }
  }

  // Only a collective may break the stream: a rank that broke alone would leave the rest waiting.
  StepOutcome end_step() {
    return (*this)([this](stream::OpenWriter& writer) {
      try {
        return writer.end_step();
      } catch (const std::exception&) {
        if (const Error error = control::current_error(); stream::breaks_stream(error.code())) {
          broken_ = stream::labelled_error("writer", context_.name());
          writer.abandon(error);
        }
        throw;
      }
    });
  }

  void close() {
    if (!open_) return;
    if (!broken_) {
      (*this)([](stream::OpenWriter& writer) { writer.require_no_step(); });
      try {
        open_->close();
      } catch (const std::exception&) {
        open_->abandon(control::current_error());
        release();
        throw stream::labelled_error("writer", context_.name());
      }
    }
    release();
  }

  [[nodiscard]] const stream::StreamContext& context() const { return context_; }
  [[nodiscard]] std::uint64_t step() const { return open_ ? open_->step() : final_step_; }
  [[nodiscard]] bool step_is_spoiled() const { return open_ && open_->step_is_spoiled(); }
  [[nodiscard]] StepCounts counts() const { return open_ ? open_->counts() : final_counts_; }
  [[nodiscard]] std::uint64_t staged_bytes() const { return open_ ? open_->staged_bytes() : 0; }

 private:
  void release() {
    final_step_ = step();
    final_counts_ = counts();
    open_.reset();
  }

  stream::StreamContext context_;
  std::optional<stream::OpenWriter> open_;
  std::optional<Error> broken_;
  std::uint64_t final_step_ = 0;
  StepCounts final_counts_;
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

void Writer::begin_step() {
  impl()([](auto& writer) { writer.begin_step(); });
}

StepOutcome Writer::end_step() { return impl().end_step(); }

void Writer::cancel_step() {
  impl()([](auto& writer) { writer.cancel_step(); });
}

void Writer::spoil_step(const Error& cause) {
  impl()([&](auto& writer) { writer.spoil_step(cause); });
}

void Writer::reshape(std::string_view name, DimsView shape) {
  impl()([&](auto& writer) { writer.reshape(name, shape); });
}

void Writer::close() { impl().close(); }

void Writer::put(const PutRequest& request, std::span<const std::byte> data) {
  impl()([&](auto& writer) {
    writer.stage("put", request, [&](stream::StepBuilder& step) { step.put(request, data); });
  });
}

std::span<std::byte> Writer::allocate(const PutRequest& request) {
  return impl()([&](auto& writer) {
    return writer.stage("allocate", request,
                        [&](stream::StepBuilder& step) { return step.allocate(request); });
  });
}

void Writer::set_attribute(const Attribute& attribute) {
  impl()([&](auto& writer) { writer.reporter().set_attribute(attribute); });
}

void Writer::remove_attribute(std::string_view name) {
  impl()([&](auto& writer) { writer.reporter().remove_attribute(name); });
}

std::uint64_t Writer::step() const { return impl().step(); }
bool Writer::step_is_spoiled() const { return impl().step_is_spoiled(); }
StepCounts Writer::counts() const { return impl().counts(); }
std::uint64_t Writer::staged_bytes() const { return impl().staged_bytes(); }

}  // namespace sluice
