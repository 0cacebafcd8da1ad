// The attributes that a reader sees, decoded.
#pragma once

#include <sluice/types.hpp>

#include "stream/model/record_cache.hpp"

namespace sluice::stream {

class AttributeTable {
 public:
  // Takes on an attribute_set.
  void select(const Record& set);

  // Sorted by name.
  [[nodiscard]] const std::vector<Attribute>& all() const { return attributes_; }
  [[nodiscard]] const Attribute* find(std::string_view name) const;
  // Throws what the caller should hear.
  [[nodiscard]] const Attribute& get(std::string_view name, Type type, bool single) const;
  [[nodiscard]] std::uint64_t version() const { return version_; }

 private:
  RecordId set_ = 0;
  std::vector<Attribute> attributes_;
  std::unordered_map<RecordId, std::size_t> places_;
  std::uint64_t version_ = 0;
};

}  // namespace sluice::stream
