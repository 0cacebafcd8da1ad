#include "stream/reader/recording_source.hpp"

#include <algorithm>

#include "control/protocol/batch.hpp"
#include "control/protocol/job_info.hpp"
#include "control/protocol/key.hpp"

namespace sluice::stream {

bool names_recording(const StreamContext& context) {
  std::error_code absent;
  return context.settings().contact.empty() && RecordingIndex::exists_in(context.name()) &&
         !exists(context.contact_file(), absent);
}

void RecordingSource::seek(std::uint64_t step) {
  const auto& items = recording_.index().items;
  const auto is_before = [step](const RecordingIndex::Item& item) {
    return item.is_first || item.entry.number < step;
  };
  position_ = std::ranges::partition_point(items, is_before) - items.begin();
}

// One made-up rank, with no plane, stands for all.
ByteView RecordingSource::introduction() {
  const auto host = builder_.CreateString("disk");
  const auto nonce = builder_.CreateVector(std::vector<std::uint8_t>());
  const auto planes = builder_.CreateVector(std::vector<wire::Offset<wire::Access>>());
  const auto port = builder_.CreateVectorOfStrings(Strings());
  const RecordPtr roster = catalog_.make(
      wire::RecordKind::roster, {},
      {catalog_.make(
          wire::RecordKind::rank,
          wire::finish(builder_, wire::CreateRank(builder_, host, nonce, planes, port)))});
  begin_batch({roster.get()});
  const RecordingIndex& index = recording_.index();
  const auto job = control::add_job(builder_, {});
  const auto secret = wire::add_bytes(builder_, control::Key());
  const auto run = builder_.CreateString(fmt::format("{:016x}", index.header.id));
  const auto steps = wire::add_list(builder_, index.numbers());
  return end_batch(wire::CreateWelcome(builder_, job, roster->id, secret, {}, {}, run,
                                       index.header.writer_ranks,
                                       /*is_recording=*/true, steps));
}

ByteView RecordingSource::next(Deadline /*deadline*/) {
  const std::size_t steps = recording_.index().items.size();
  const wire::Counts counts(steps, 0, 0, 0);
  if (position_ == steps) {
    const RecordPtr attributes = recording_.final_attributes();
    begin_batch({attributes.get()});
    return end_batch(wire::CreateEnd(builder_, &counts, attributes->id));
  }
  const LoadedStep step = recording_.load(position_++);
  begin_batch({step.layout.get(), step.attributes.get()});
  const auto runs = wire::add_structs(builder_, step.value_runs);
  const auto values = wire::add_bytes(builder_, step.values);
  const auto stored = wire::add_bytes(builder_, step.stored);
  return end_batch(wire::CreateAnnounce(builder_, step.number, 0, step.layout->id, 0,
                                        step.attributes->id, &counts, runs, values, stored));
}

void RecordingSource::begin_batch(std::initializer_list<const Record*> records) {
  batch_.clear();
  catalog_.take_dead(dead_);
  sent_.note_dead(dead_);
  sent_.bring_up_to_date(records,
                         [this](ByteView message) { control::append_message(batch_, message); });
  wire::reuse(builder_);
}

template <class Table>
ByteView RecordingSource::end_batch(wire::Offset<Table> body) {
  control::append_message(batch_, wire::finish_message(builder_, body));
  return batch_;
}

}  // namespace sluice::stream
