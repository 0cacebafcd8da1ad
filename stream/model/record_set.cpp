#include "stream/model/record_set.hpp"

#include <algorithm>

namespace sluice::stream {
namespace {

constexpr std::uint32_t bits_a_level = 3;
constexpr std::uint64_t fan_out = 1 << bits_a_level;
constexpr std::uint32_t deepest = 64 / bits_a_level;
constexpr std::size_t fullest_bucket = 32;

// A node's body. A branch has fan_out nodes as its parts, and a bucket has members, sorted by name.
struct NodeHeader {
  std::uint64_t prefix;  // the low bits of the hashes that lead here
  std::uint64_t size;
  std::uint32_t depth;
  std::uint32_t is_branch;
};

NodeHeader header_of(const Record& node) { return load<NodeHeader>(node.body); }

// FNV-1a, since both jobs must agree on it, which std::hash does not promise. The last step brings
// its better bits down.
std::uint64_t hash_of(std::string_view name) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char each : name) hash = (hash ^ static_cast<std::uint8_t>(each)) * 0x100000001b3;
  return hash ^ hash >> 32;
}

std::uint64_t branch_for(std::uint64_t hash, std::uint32_t depth) {
  return (hash >> bits_a_level * depth) % fan_out;
}

void collect_members(const Record* node, std::vector<const Record*>& members) {
  if (node == nullptr) return;
  for (const RecordPtr& part : node->parts) {
    if (header_of(*node).is_branch != 0)
      collect_members(part.get(), members);
    else
      members.push_back(part.get());
  }
}

void collect_changes(const Record* before, const Record* after, std::vector<std::string>& names) {
  if (before == after) return;
  const auto is_branch = [](const Record* node) {
    return node != nullptr && header_of(*node).is_branch != 0;
  };
  if (is_branch(before) && is_branch(after)) {
    for (std::size_t i = 0; i < fan_out; ++i)
      collect_changes(before->parts[i].get(), after->parts[i].get(), names);
    return;
  }
  std::vector<const Record*> both;
  collect_members(before, both);
  collect_members(after, both);
  std::ranges::sort(both, {}, &Record::name);
  for (std::size_t i = 0; i < both.size(); ++i) {
    const bool is_in_both = i + 1 < both.size() && both[i + 1]->name == both[i]->name;
    if (!is_in_both || both[i + 1] != both[i]) names.push_back(both[i]->name);
    if (is_in_both) ++i;
  }
}

}  // namespace

void RecordSetBuilder::assign(std::string_view name, ByteView body) {
  const auto& members = bucket_of(name, /*is_changing=*/false).members;
  const auto present = members.find(name);
  if (present != members.end() && same_bytes(present->second->body, body)) return;
  RecordPtr record = catalog_.make(member_kind_, body, {}, name);
  Node& bucket = bucket_of(name, /*is_changing=*/true);
  if (bucket.members.insert_or_assign(std::string(name), std::move(record)).second) ++size_;
}

void RecordSetBuilder::erase(std::string_view name) {
  auto& members = bucket_of(name, /*is_changing=*/false).members;
  const auto present = members.find(name);
  if (present == members.end()) return;
  bucket_of(name, /*is_changing=*/true);
  members.erase(present);
  --size_;
}

RecordSetBuilder::Node& RecordSetBuilder::bucket_of(std::string_view name, bool is_changing) {
  const std::uint64_t hash = hash_of(name);
  Node* node = &root_;
  for (std::uint32_t depth = 0;; node = &node->children[branch_for(hash, depth++)]) {
    if (is_changing) node->record.reset();
    if (node->children.empty()) return *node;
  }
}

const RecordPtr& RecordSetBuilder::seal(Node& node, std::uint64_t prefix, std::uint32_t depth) {
  if (node.record) return node.record;
  if (node.members.size() > fullest_bucket && depth < deepest) {
    node.children.resize(fan_out);
    while (!node.members.empty()) {
      auto member = node.members.extract(node.members.begin());
      node.children[branch_for(hash_of(member.key()), depth)].members.insert(std::move(member));
    }
  }
  NodeHeader header{prefix, node.members.size(), depth, node.children.empty() ? 0U : 1U};
  std::vector<RecordPtr> parts;
  parts.reserve(node.members.size() + node.children.size());
  for (const auto& [name, member] : node.members) parts.push_back(member);
  for (std::uint64_t i = 0; i < node.children.size(); ++i) {
    parts.push_back(seal(node.children[i], prefix | i << bits_a_level * depth, depth + 1));
    header.size += header_of(*parts.back()).size;
  }
  return node.record = catalog_.make(set_kind_, bytes_of(header), std::move(parts));
}

// Each node and member has one possible place, so a walk meets none twice.
void RecordSet::check_node(const Record& node, wire::RecordKind member_kind) {
  const auto require = [](bool condition) { wire::require(condition, "a set that is none"); };
  require(node.body.size() == sizeof(NodeHeader));
  const NodeHeader header = header_of(node);
  require(header.is_branch != 0 ? header.depth < deepest && node.parts.size() == fan_out
                                : header.depth <= deepest);
  const std::uint32_t bits = bits_a_level * header.depth;
  require(header.prefix >> bits == 0);
  std::uint64_t size = 0;
  for (std::uint64_t i = 0; i < node.parts.size(); ++i) {
    const Record& part = *node.parts[i];
    if (header.is_branch != 0) {
      require(part.kind == node.kind && header_of(part).depth == header.depth + 1 &&
              header_of(part).prefix == (header.prefix | i << bits));
      size += header_of(part).size;
    } else {
      require(part.kind == member_kind &&
              hash_of(part.name) % (std::uint64_t{1} << bits) == header.prefix &&
              (i == 0 || node.parts[i - 1]->name < part.name));
      ++size;
    }
  }
  require(size == header.size);
}

bool RecordSet::is_root(const Record& node) { return header_of(node).depth == 0; }

std::uint64_t RecordSet::size() const { return root_ != nullptr ? header_of(*root_).size : 0; }

const RecordPtr* RecordSet::find(std::string_view name) const {
  if (root_ == nullptr) return nullptr;
  const std::uint64_t hash = hash_of(name);
  const Record* node = root_;
  for (std::uint32_t depth = 0; header_of(*node).is_branch != 0; ++depth)
    node = node->parts[branch_for(hash, depth)].get();
  const auto found = std::ranges::lower_bound(
      node->parts, name, {}, [](const RecordPtr& each) { return std::string_view(each->name); });
  return found != node->parts.end() && (*found)->name == name ? &*found : nullptr;
}

std::vector<const Record*> RecordSet::members() const {
  std::vector<const Record*> members;
  collect_members(root_, members);
  std::ranges::sort(members, {}, &Record::name);
  return members;
}

std::vector<std::string> RecordSet::changed_since(RecordSet earlier) const {
  std::vector<std::string> names;
  collect_changes(earlier.root_, root_, names);
  std::ranges::sort(names);
  return names;
}

}  // namespace sluice::stream
