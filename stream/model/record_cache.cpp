#include "stream/model/record_cache.hpp"

#include <algorithm>

namespace sluice::stream {
namespace {

// Also keeps chains of records short, which are taken down by recursion.
void check_parts(const Record& record) {
  using enum wire::RecordKind;
  if (record.kind == variable_set) return RecordSet::check_node(record, variable);
  if (record.kind == attribute_set) return RecordSet::check_node(record, attribute);
  wire::require(record.kind == roster || record.kind == placement || record.parts.empty(),
                "parts of what has none");
  for (const RecordPtr& part : record.parts)
    wire::require(part->parts.empty(), "a part that has parts");
}

}  // namespace

void RecordCache::apply(const wire::Records& news, FunctionRef<void(RecordId)> forgotten) {
  for (const RecordId id : wire::items(news.forget()))
    if (records_.erase(id) > 0) forgotten(id);
  if (news.records() == nullptr) return;
  for (const wire::Record* table : *news.records()) {
    const ByteView body = wire::bytes(table->body());
    Record record{table->id(),
                  table->kind(),
                  {},
                  {body.begin(), body.end()},
                  std::string(wire::text(table->name()))};
    for (const RecordId id : wire::items(table->parts())) {
      const auto part = records_.find(id);
      wire::require(part != records_.end(), "a part that is none");
      record.parts.push_back(part->second);
    }
    check_parts(record);
    wire::require(
        table->id() != 0 &&
            records_.emplace(table->id(), std::make_shared<Record>(std::move(record))).second,
        "a record's number, twice");
  }
}

const RecordPtr& RecordCache::group(RecordId id, wire::RecordKind kind,
                                    wire::RecordKind part_kind) const {
  const auto found = records_.find(id);
  wire::require(found != records_.end() && found->second->kind == kind &&
                    std::ranges::all_of(found->second->parts,
                                        [&](const auto& part) { return part->kind == part_kind; }),
                "a reference to a record that it had not sent");
  return found->second;
}

const RecordPtr& RecordCache::root(RecordId id, wire::RecordKind kind) const {
  const auto found = records_.find(id);
  wire::require(
      found != records_.end() && found->second->kind == kind && RecordSet::is_root(*found->second),
      "a reference to a set that it had not sent");
  return found->second;
}

}  // namespace sluice::stream
