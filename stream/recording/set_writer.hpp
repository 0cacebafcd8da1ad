#pragma once

// Stores one kind of set, step after step. Each node of its trie is a StoredSet, so a change costs
// the path to it, however large the set is.
#include "stream/model/record_set.hpp"

namespace sluice::stream {

class SetWriter {
 public:
  using Append = FunctionRef<wire::Extent(ByteView)>;

  // Appends what the last set did not have. All are of one catalog, and null is empty.
  wire::Extent write(const RecordPtr& set, Append append);
  // The next set goes into another file.
  void forget() { last_.reset(); }

 private:
  struct Written;
  using WrittenPtr = std::shared_ptr<const Written>;
  struct Written {
    RecordId id;
    wire::Extent extent;
    std::vector<WrittenPtr> parts{};
  };

  WrittenPtr write_node(const Record& node, const Written* before, Append append);

  WrittenPtr last_;
  wire::Builder builder_;
};

}  // namespace sluice::stream
