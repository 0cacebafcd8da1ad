// A step's variables, and its attributes, are each a set of named records. A set is a hash trie
// whose nodes are records too. So a change costs a few small records however large the set is, a
// step's set is one number, and two sets are compared without looking at what they share.
#pragma once

#include <map>

#include "control/protocol/catalog.hpp"

namespace sluice::stream {

using control::Record;
using control::RecordId;
using control::RecordPtr;

// The writer's side.
class RecordSetBuilder {
 public:
  RecordSetBuilder(control::Catalog& catalog, wire::RecordKind set_kind,
                   wire::RecordKind member_kind)
      : catalog_(catalog), set_kind_(set_kind), member_kind_(member_kind) {}

  // A member whose body stays the same keeps its record.
  void assign(std::string_view name, ByteView body);
  void erase(std::string_view name);
  [[nodiscard]] std::uint64_t size() const { return size_; }
  // The set as it stands.
  const RecordPtr& root() { return seal(root_, 0, 0); }

 private:
  struct Node {
    std::map<std::string, RecordPtr, std::less<>> members;
    std::vector<Node> children;  // if there are any, there are no members
    RecordPtr record;            // null while out of date
  };

  Node& bucket_of(std::string_view name, bool is_changing);
  const RecordPtr& seal(Node& node, std::uint64_t prefix, std::uint32_t depth);

  control::Catalog& catalog_;
  wire::RecordKind set_kind_;
  wire::RecordKind member_kind_;
  Node root_;
  std::uint64_t size_ = 0;
};

// The reader's side: a view of a root, which may be null for the empty set.
class RecordSet {
 public:
  // Throws unless a node that has just arrived is sound. Its parts have been checked.
  static void check_node(const Record& node, wire::RecordKind member_kind);
  static bool is_root(const Record& node);

  explicit RecordSet(const Record* root) : root_(root) {}

  [[nodiscard]] std::uint64_t size() const;
  // Null if there is none.
  [[nodiscard]] const RecordPtr* find(std::string_view name) const;
  // Sorted by name.
  [[nodiscard]] std::vector<const Record*> members() const;
  // The names that were added, changed or removed, sorted.
  [[nodiscard]] std::vector<std::string> changed_since(RecordSet earlier) const;

 private:
  const Record* root_;
};

}  // namespace sluice::stream
