#include "stream/model/attribute_table.hpp"

#include <algorithm>

#include "stream/model/codec.hpp"

namespace sluice::stream {
namespace {

Attribute decode_member(const Record& record) {
  Attribute attribute = decode_attribute(record.body);
  wire::require(attribute.name == record.name, "an attribute under another's name");
  return attribute;
}

}  // namespace

const Attribute* find_attribute(RecordSet set, std::string_view name) {
  const RecordPtr* found = set.find(name);
  if (found == nullptr) return nullptr;
  const Record& record = **found;
  if (!record.decoded) record.decoded = std::make_shared<Attribute>(decode_member(record));
  return static_cast<const Attribute*>(record.decoded.get());
}

void AttributeTable::select(const RecordPtr& set) {
  if (set == set_) return;
  set_ = set;
  ++version_;
}

// One that changes in every step must not have all the others decoded again.
const std::vector<Attribute>& AttributeTable::all() const {
  if (listed_ == set_) return all_;
  const RecordSet set(set_.get());
  const std::vector<std::string> changed = set.changed_since(RecordSet(listed_.get()));
  std::vector<Attribute> fresh;
  for (const std::string& name : changed)
    if (const RecordPtr* record = set.find(name)) fresh.push_back(decode_member(**record));
  all_.reserve(std::bit_ceil(set.size()));
  std::erase_if(
      all_, [&](const Attribute& each) { return std::ranges::binary_search(changed, each.name); });
  const auto added =
      all_.insert(all_.end(), std::move_iterator(fresh.begin()), std::move_iterator(fresh.end()));
  std::inplace_merge(all_.begin(), added, all_.end(),
                     [](const Attribute& a, const Attribute& b) { return a.name < b.name; });
  listed_ = set_;
  return all_;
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
