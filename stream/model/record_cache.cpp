#include "stream/model/record_cache.hpp"

#include <algorithm>
#include <deque>

#include "stream/model/codec.hpp"

namespace sluice::stream {

void RecordCache::apply(const wire::Records& news, FunctionRef<void(RecordId)> forgotten) {
  for (const RecordId id : wire::items(news.forget()))
    if (records_.erase(id) > 0) forgotten(id);
  if (news.records() == nullptr) return;
  for (const wire::Record* table : *news.records()) {
    const ByteView body = wire::bytes(table->body());
    Record record{table->id(), table->kind(), {}, {body.begin(), body.end()}};
    for (const RecordId id : wire::items(table->parts())) {
      const auto part = records_.find(id);
      wire::require(part != records_.end() && part->second->parts.empty(), "a part that is none");
      record.parts.push_back(part->second);
    }
    wire::require(
        table->id() != 0 &&
            records_.emplace(table->id(), std::make_shared<Record>(std::move(record))).second,
        "a record's number, twice");
  }
}

const Record& RecordCache::group(RecordId id, wire::RecordKind kind,
                                 wire::RecordKind part_kind) const {
  const auto found = records_.find(id);
  wire::require(found != records_.end() && found->second->kind == kind &&
                    std::ranges::all_of(found->second->parts,
                                        [&](const auto& part) { return part->kind == part_kind; }),
                "a reference to a record that it had not sent");
  return *found->second;
}

bool RecordCache::select_layout(RecordId id) {
  if (layout_ && id == layout_id_) return false;
  std::vector<ByteView> layouts;
  for (const auto& part :
       group(id, wire::RecordKind::step_layout, wire::RecordKind::rank_layout).parts)
    layouts.emplace_back(part->body);
  layout_.reset();  // so that two are never in memory
  layout_ = std::make_unique<StepLayout>(layouts);
  layout_id_ = id;
  return true;
}

bool RecordCache::select_attributes(RecordId id) {
  if (id == attributes_id_) return false;
  // One that changes in every step must not have all the others decoded again.
  std::deque<Attribute> changed;
  std::vector<Attribute*> members;
  std::unordered_map<RecordId, std::size_t> places;
  for (const auto& part :
       group(id, wire::RecordKind::attribute_set, wire::RecordKind::attribute).parts) {
    const auto known = attribute_places_.find(part->id);
    Attribute& attribute = known != attribute_places_.end()
                               ? attributes_[known->second]
                               : changed.emplace_back(decode_attribute(part->body));
    wire::require(members.empty() || members.back()->name < attribute.name,
                  "attributes out of order");
    places.emplace(part->id, members.size());
    members.push_back(&attribute);
  }
  std::vector<Attribute> attributes;
  attributes.reserve(members.size());
  for (Attribute* member : members) attributes.push_back(std::move(*member));
  attributes_ = std::move(attributes);
  attribute_places_ = std::move(places);
  attributes_id_ = id;
  return true;
}

}  // namespace sluice::stream
