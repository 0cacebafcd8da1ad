#include <sluice/observer.hpp>

#include "stream/model/attribute_table.hpp"
#include "stream/model/codec.hpp"
#include "stream/reader/writer_session.hpp"
#include "stream/transport/roster_endpoints.hpp"

namespace sluice {
namespace {

std::optional<std::uint64_t> optional_from(flatbuffers::Optional<std::uint64_t> field) {
  return field.has_value() ? std::optional(field.value()) : std::nullopt;
}

ReaderStatus reader_status(const wire::ReaderStatus& reader) {
  return {reader.id(),
          control::job_from(*reader.job()),
          reader.held(),
          reader.released(),
          reader.skipped(),
          optional_from(reader.last_released()),
          Seconds(reader.blocked_seconds())};
}

}  // namespace

class [[gnu::visibility("hidden")]] Observer::Impl {
 public:
  Impl(std::string_view name, const Options& options)
      : context_("observer", name, options, nullptr) {
    if (stream::names_recording(context_)) {
      describe_recording(recording_.emplace(name, catalog_).index());
      return;
    }
    link_.emplace(
        stream::client_options(context_), control::this_job(1), /*observer=*/true, context_.log(),
        [this](const wire::Message& message, ByteView) { receive(message); }, [] {});
    status_.writer = link_->writer();
  }

  [[nodiscard]] const stream::StreamContext& context() const { return context_; }

  const StreamStatus& ask(bool with_contents) try {
    query(with_contents, /*with_roster=*/false);
    status_.variables.clear();
    status_.attributes.clear();
    if (!with_contents) return status_;
    if (recording_) load_last_step();
    if (layout_) {
      status_.variables = stream::StepLayout(layout_).variables();
    }
    status_.attributes = attributes_.all();
    return status_;
  } catch (const std::exception&) {
    throw stream::labelled_error("observer", context_.name());
  }

  Strings endpoints() try {
    query(/*with_contents=*/false, /*with_roster=*/true);
    if (closed()) return {};
    wire::require(roster_ != nullptr, "no roster");
    return stream::tcp_endpoints_in(*roster_, link_->writers_endpoints());
  } catch (const std::exception&) {
    throw stream::labelled_error("observer", context_.name());
  }

 private:
  [[nodiscard]] bool closed() const { return status_.state == WriterState::closed; }

  void describe_recording(const stream::RecordingIndex& index) {
    std::vector<std::uint64_t> steps = index.numbers();
    status_.writer.ranks = static_cast<int>(index.header.writer_ranks);
    status_.state = WriterState::closed;
    status_.counts.queued = steps.size();
    if (!steps.empty()) status_.step = steps.back();
    for (const auto& item : index.items) status_.bytes_queued += item.entry.step_bytes;
    const bool is_complete = index.end && steps.size() == index.items.size();
    status_.recording = {std::move(steps), is_complete};
  }

  void load_last_step() {
    const stream::RecordingIndex& index = recording_->index();
    std::size_t end = index.items.size();
    while (end > 0 && index.items[end - 1].is_damaged) --end;
    if (end > 0) {
      const stream::LoadedStep step = recording_->load(end - 1);
      layout_ = step.layout;
      attributes_.select(step.attributes);
    }
    if (index.end) attributes_.select(recording_->final_attributes());
  }

  void query(bool with_contents, bool with_roster) {
    if (link_) link_->poll(/*thoroughly=*/true);
    if (closed()) return;
    link_->send([&](wire::Builder& builder) {
      return wire::CreateQuery(builder, with_contents, with_roster);
    });
    ++questions_;
    link_->await([this] { return answers_ >= questions_ || closed(); },
                 [] { return std::string("the writer's status"); }, [] { return never; });
  }

  void receive(const wire::Message& message) {
    if (const auto* records = message.body_as_Records())
      records_.apply(*records, [](auto /*id*/) {});
    const wire::Status* status = message.body_as_Status();
    if (status == nullptr) return;
    ++answers_;
    status_.state = static_cast<WriterState>(status->state());
    status_.age = Seconds(status->age_seconds());
    status_.blocked = Seconds(status->blocked_seconds());
    status_.step = optional_from(status->step());
    status_.counts = stream::from_wire(*status->counts());
    status_.bytes_queued = status->bytes_queued();
    status_.queue_depth = status->queue_depth();
    status_.queue_limit = status->queue_limit();
    status_.steps_on_disk = status->steps_on_disk();
    status_.readers.clear();
    for (const wire::ReaderStatus* reader : *status->readers())
      status_.readers.push_back(reader_status(*reader));
    if (status->attributes() != 0) attributes_.select(records_.attributes(status->attributes()));
    layout_ = status->layout() != 0 ? records_.layout(status->layout()) : nullptr;
    if (status->roster() != 0)
      roster_ = records_.group(status->roster(), wire::RecordKind::roster, wire::RecordKind::rank);
  }

  stream::StreamContext context_;
  control::Catalog catalog_;
  std::optional<stream::Recording> recording_;
  stream::RecordCache records_;
  StreamStatus status_;
  stream::RecordPtr layout_;
  stream::RecordPtr roster_;
  stream::AttributeTable attributes_;
  std::uint64_t questions_ = 0;
  std::uint64_t answers_ = 0;
  std::optional<control::ClientLink> link_;  // unless it is a recording
};

Observer::Observer(std::string_view name, const Options& options) try
    : impl_(std::make_unique<Impl>(name, options)) {
} catch (const std::exception&) {
  throw stream::labelled_error("observer", name);
}

Observer::Observer(Observer&&) noexcept = default;

Observer& Observer::operator=(Observer&& other) noexcept {
  stream::dispose_of(std::exchange(impl_, std::move(other.impl_)));
  return *this;
}

Observer::~Observer() { stream::dispose_of(std::move(impl_)); }

Observer::Impl& Observer::impl() const { return stream::usable(impl_, "Observer"); }

const StreamStatus& Observer::status() { return impl().ask(/*with_contents=*/false); }
const StreamStatus& Observer::contents() { return impl().ask(/*with_contents=*/true); }
std::vector<std::string> Observer::endpoints() { return impl().endpoints(); }

}  // namespace sluice
