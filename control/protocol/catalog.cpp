#include "control/protocol/catalog.hpp"

namespace sluice::control {

RecordPtr Catalog::make(wire::RecordKind kind, ByteView body, std::vector<RecordPtr> parts,
                        std::string_view name) {
  auto record = std::make_unique<const Record>(Record{
      ++last_id_, kind, std::move(parts), Bytes(body.begin(), body.end()), std::string(name)});
  {
    // Room is made now, since a deleter must not fail.
    const std::lock_guard lock(mutex_);
    if (++alive_ + dead_.size() > dead_.capacity()) dead_.reserve(2 * (alive_ + dead_.size()));
  }
  return {record.release(), [this](const Record* dying) {
            const std::unique_ptr<const Record> owner(dying);
            const std::lock_guard lock(mutex_);
            --alive_;
            dead_.push_back(dying->id);
          }};
}

void Catalog::take_dead(std::vector<RecordId>& dead) {
  const std::lock_guard lock(mutex_);
  dead.assign(dead_.begin(), dead_.end());
  dead_.clear();
}

void SentRecords::note_dead(std::span<const RecordId> dead) {
  for (const RecordId id : dead)
    if (known_.erase(id) > 0) to_forget_.push_back(id);
}

void SentRecords::bring_up_to_date(std::initializer_list<const Record*> records,
                                   FunctionRef<void(ByteView)> send) {
  std::vector<const Record*> lacking;
  for (const Record* record : records)
    if (record != nullptr) collect(*record, lacking);

  // One buffer holds 2 GiB at most, and the layouts of a large job may be more.
  constexpr std::uint64_t batch_size = 16 * MiB;
  for (auto next = lacking.begin(); next != lacking.end() || !to_forget_.empty();) {
    wire::Builder builder;
    std::vector<wire::Offset<wire::Record>> batch;
    for (; next != lacking.end() && builder.GetSize() < batch_size; ++next) {
      std::vector<RecordId> parts;
      for (const RecordPtr& part : (*next)->parts) parts.push_back(part->id);
      const auto body = wire::add_bytes(builder, (*next)->body);
      const auto name = (*next)->name.empty() ? 0 : builder.CreateString((*next)->name);
      batch.push_back(wire::CreateRecord(builder, (*next)->id, (*next)->kind,
                                         wire::add_list(builder, parts), body, name));
    }
    const auto forget = wire::add_list(builder, to_forget_);
    send(wire::finish_message(
        builder, wire::CreateRecords(builder, forget, wire::add_list(builder, batch))));
    to_forget_.clear();
  }
}

void SentRecords::collect(const Record& record, std::vector<const Record*>& lacking) {
  if (!known_.insert(record.id).second) return;
  for (const RecordPtr& part : record.parts) collect(*part, lacking);
  lacking.push_back(&record);
}

}  // namespace sluice::control
