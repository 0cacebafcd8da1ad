// Joins what the ranks have put of each variable into one record, and only when that has changed.
#pragma once

#include <set>

#include "stream/model/codec.hpp"
#include "stream/model/record_set.hpp"

namespace sluice::stream {

class VariableMerger {
 public:
  explicit VariableMerger(control::Catalog& catalog)
      : set_(catalog, wire::RecordKind::variable_set, wire::RecordKind::variable) {}

  // A wire::Variable from a report. Hearing one twice does no harm.
  void take(std::size_t rank, ByteView share);
  // Throws for as long as ranks disagree about a variable.
  const RecordPtr& layout();

 private:
  using Shares = std::map<std::size_t, Bytes>;  // by rank

  void merge(std::string_view name, const Shares& shares);

  std::map<std::string, Shares, std::less<>> shares_;
  std::set<std::string, std::less<>> changed_;
  RecordSetBuilder set_;
  wire::Builder builder_;
};

}  // namespace sluice::stream
