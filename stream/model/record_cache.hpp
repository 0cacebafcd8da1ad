// A reader's copy of the writer's records.
#pragma once

#include <unordered_map>

#include "stream/model/record_set.hpp"

namespace sluice::stream {

class RecordCache {
 public:
  void apply(const wire::Records& news, FunctionRef<void(RecordId)> forgotten);

  // Throws unless there is such a record, with parts of the right kind.
  [[nodiscard]] const RecordPtr& group(RecordId id, wire::RecordKind kind,
                                       wire::RecordKind part_kind) const;
  // The same for the root of a set.
  [[nodiscard]] const RecordPtr& layout(RecordId id) const {
    return root(id, wire::RecordKind::variable_set);
  }
  [[nodiscard]] const RecordPtr& attributes(RecordId id) const {
    return root(id, wire::RecordKind::attribute_set);
  }

 private:
  [[nodiscard]] const RecordPtr& root(RecordId id, wire::RecordKind kind) const;

  std::unordered_map<RecordId, RecordPtr> records_;
};

}  // namespace sluice::stream
