// The attributes that a reader sees. Each is decoded when it is first asked for.
#pragma once

#include <sluice/types.hpp>

#include "stream/model/record_set.hpp"

namespace sluice::stream {

// Null if the set has no such attribute. It lasts as long as the set.
const Attribute* find_attribute(RecordSet set, std::string_view name);

class AttributeTable {
 public:
  // Takes on the root of a set.
  void select(const RecordPtr& set);
  [[nodiscard]] const RecordPtr& set() const { return set_; }
  [[nodiscard]] std::uint64_t version() const { return version_; }

  // Sorted by name.
  [[nodiscard]] const std::vector<Attribute>& all() const;
  [[nodiscard]] const Attribute* find(std::string_view name) const {
    return find_attribute(RecordSet(set_.get()), name);
  }
  // Throws what the caller should hear.
  [[nodiscard]] const Attribute& get(std::string_view name, Type type, bool single) const;

 private:
  RecordPtr set_;
  std::uint64_t version_ = 0;
  mutable RecordPtr listed_;  // the set that all_ shows
  mutable std::vector<Attribute> all_;
};

}  // namespace sluice::stream
