#include "stream/model/attribute_table.hpp"

#include <algorithm>
#include <deque>

#include "stream/model/codec.hpp"

namespace sluice::stream {

void AttributeTable::select(const Record& set) {
  if (set.id == set_) return;
  // One that changes in every step must not have all the others decoded again.
  std::deque<Attribute> changed;
  std::vector<Attribute*> members;
  std::unordered_map<RecordId, std::size_t> places;
  for (const auto& part : set.parts) {
    const auto known = places_.find(part->id);
    Attribute& attribute = known != places_.end()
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
  places_ = std::move(places);
  set_ = set.id;
  ++version_;
}

const Attribute* AttributeTable::find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(
      attributes_, name, {}, [](const Attribute& each) { return std::string_view(each.name); });
  return found != attributes_.end() && found->name == name ? &*found : nullptr;
}

const Attribute& AttributeTable::get(std::string_view name, Type type, bool single) const {
  const Attribute* found = find(name);
  if (found == nullptr) fail(ErrorCode::not_found, "there is no attribute '{}'", name);
  if (found->type != type)
    fail(ErrorCode::type_mismatch, "the attribute '{}' holds {}, not {}", name,
         to_string(found->type), to_string(type));
  if (single && found->is_list)
    fail(ErrorCode::type_mismatch, "the attribute '{}' is a list: read it as a std::vector", name);
  return *found;
}

}  // namespace sluice::stream
