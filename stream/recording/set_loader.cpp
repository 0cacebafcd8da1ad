#include "stream/recording/set_loader.hpp"

#include <set>

namespace sluice::stream {

namespace {

constexpr int deepest_subset = 32;

using ExtentKey = std::tuple<std::uint32_t, std::uint64_t, std::uint64_t>;  // segment, offset, size

}  // namespace

// A StoredSet that has been read.
struct SetLoader::Node {
  ExtentKey key;
  std::uint64_t bytes = 0;  // with all that it points to
  std::map<ExtentKey, std::string> members{};
  std::vector<NodePtr> subsets{};
};

// What a stored set has that the last had not, and the other way round.
class SetLoader::Difference {
 public:
  Difference(const Descriptions& file, NameOf name_of) : file_(file), name_of_(name_of) {}

  // `before` is what stood in the set's place, if anything did.
  NodePtr read(const wire::Extent& extent, const NodePtr& before, int depth) {
    if (before && before->key == key_of(extent)) {
      count(before->bytes);
      return before;
    }
    wire::require(depth <= deepest_subset, "subsets without end");
    const std::uint64_t bytes_before = bytes_;
    const Bytes list = file_.read(extent);
    count(list.size());
    const auto& stored = wire::verified<wire::StoredSet>(list);
    const Node none;
    const Node& earlier = before ? *before : none;

    Node node{key_of(extent)};
    for (const wire::Extent& member : wire::items(stored.members()))
      wire::require(node.members.emplace(key_of(member), read_member(member, earlier)).second,
                    "a name, twice");
    for (const wire::Extent& subset : wire::items(stored.subsets())) {
      const std::size_t i = node.subsets.size();
      node.subsets.push_back(
          read(subset, i < earlier.subsets.size() ? earlier.subsets[i] : nullptr, depth + 1));
    }
    note_gone(earlier, node);
    node.bytes = bytes_ - bytes_before;
    return std::make_shared<Node>(std::move(node));
  }

  void apply_to(RecordSetBuilder& builder) const {
    const RecordSet present(builder.root().get());
    for (const auto& [name, body] : fresh_)
      wire::require(gone_.contains(name) || present.find(name) == nullptr, "a name, twice");
    for (const std::string& name : gone_)
      if (!fresh_.contains(name)) builder.erase(name);
    for (const auto& [name, body] : fresh_) builder.assign(name, body);
  }

 private:
  [[nodiscard]] ExtentKey key_of(const wire::Extent& extent) const {
    return {file_.segment, extent.offset(), extent.size()};
  }

  // A few extents that point to each other many times could stand for a set of any size.
  void count(std::uint64_t bytes) {
    wire::require((bytes_ += bytes) <= file_.size, "members that overlap");
  }

  std::string read_member(const wire::Extent& extent, const Node& earlier) {
    if (const auto known = earlier.members.find(key_of(extent)); known != earlier.members.end()) {
      count(extent.size());
      return known->second;
    }
    Bytes body = file_.read(extent);
    count(body.size());
    std::string name(name_of_(body));
    wire::require(fresh_.emplace(name, std::move(body)).second, "a name, twice");
    return name;
  }

  // Subsets that both have were compared as they were read.
  void note_gone(const Node& earlier, const Node& now) {
    for (const auto& [key, name] : earlier.members)
      if (!now.members.contains(key)) gone_.insert(name);
    for (std::size_t i = now.subsets.size(); i < earlier.subsets.size(); ++i)
      note_gone(*earlier.subsets[i], {});
  }

  const Descriptions& file_;
  NameOf name_of_;
  std::uint64_t bytes_ = 0;
  std::map<std::string, Bytes> fresh_;
  std::set<std::string> gone_;
};

const RecordPtr& SetLoader::load(const wire::Extent& extent, const Descriptions& file) {
  Difference difference(file, name_of_);
  NodePtr root = difference.read(extent, last_, 0);
  difference.apply_to(builder_);
  last_ = std::move(root);
  return builder_.root();
}

}  // namespace sluice::stream
