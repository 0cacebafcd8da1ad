#pragma once

// Reads one kind of set back, step after step. It reads only what the last set did not have, and
// what the two share keeps its records.
#include "stream/model/record_set.hpp"

namespace sluice::stream {

// A segment's file of descriptions.
struct Descriptions {
  std::uint32_t segment;
  std::uint64_t size;
  FunctionRef<Bytes(const wire::Extent&)> read;
};

class SetLoader {
 public:
  using NameOf = std::string_view (*)(ByteView member);

  SetLoader(RecordSetBuilder builder, NameOf name_of)
      : builder_(std::move(builder)), name_of_(name_of) {}

  // A damaged set changes nothing.
  const RecordPtr& load(const wire::Extent& extent, const Descriptions& file);

 private:
  struct Node;
  using NodePtr = std::shared_ptr<const Node>;
  class Difference;

  RecordSetBuilder builder_;
  NameOf name_of_;
  NodePtr last_;
};

}  // namespace sluice::stream
