// A reader's copy of the writer's records, and the decoded form of those that are in use.
#pragma once

#include <unordered_map>

#include "control/protocol/catalog.hpp"
#include "stream/model/step_layout.hpp"

namespace sluice::stream {

using control::Record;
using control::RecordId;

class RecordCache {
 public:
  void apply(const wire::Records& news, FunctionRef<void(RecordId)> forgotten);

  // Throws unless there is such a record, with parts of the right kind.
  [[nodiscard]] const Record& group(RecordId id, wire::RecordKind kind,
                                    wire::RecordKind part_kind) const;

  // Each decodes its record, unless that is the one it has, and returns whether it did.
  bool select_layout(RecordId id);
  bool select_attributes(RecordId id);

  // Only after one has been selected.
  [[nodiscard]] StepLayout& layout() const { return *layout_; }
  [[nodiscard]] const std::vector<Attribute>& attributes() const { return attributes_; }

 private:
  std::unordered_map<RecordId, control::RecordPtr> records_;
  RecordId layout_id_ = 0;
  std::unique_ptr<StepLayout> layout_;
  RecordId attributes_id_ = 0;
  std::vector<Attribute> attributes_;
  std::unordered_map<RecordId, std::size_t> attribute_places_;
};

}  // namespace sluice::stream
