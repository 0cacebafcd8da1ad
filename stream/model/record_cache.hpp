// A reader's copy of the writer's records.
#pragma once

#include <unordered_map>

#include "control/protocol/catalog.hpp"

namespace sluice::stream {

using control::Record;
using control::RecordId;
using control::RecordPtr;

class RecordCache {
 public:
  void apply(const wire::Records& news, FunctionRef<void(RecordId)> forgotten);

  // Throws unless there is such a record, with parts of the right kind.
  [[nodiscard]] const RecordPtr& group(RecordId id, wire::RecordKind kind,
                                       wire::RecordKind part_kind) const;
  [[nodiscard]] const RecordPtr& layout(RecordId id) const {
    return group(id, wire::RecordKind::step_layout, wire::RecordKind::rank_layout);
  }
  [[nodiscard]] const RecordPtr& attributes(RecordId id) const {
    return group(id, wire::RecordKind::attribute_set, wire::RecordKind::attribute);
  }

 private:
  std::unordered_map<RecordId, RecordPtr> records_;
};

}  // namespace sluice::stream
