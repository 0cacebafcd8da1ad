#include "stream/recording/set_writer.hpp"

#include <algorithm>

namespace sluice::stream {

wire::Extent SetWriter::write(const RecordPtr& set, Append append) {
  const Record empty{};
  const Record& root = set ? *set : empty;
  if (!last_ || last_->id != root.id) last_ = write_node(root, last_.get(), append);
  return last_->extent;
}

// `before` is what stood in the node's place, if anything did.
SetWriter::WrittenPtr SetWriter::write_node(const Record& node, const Written* before,
                                            Append append) {
  const auto earlier = before != nullptr ? std::span(before->parts) : std::span<const WrittenPtr>();
  std::vector<WrittenPtr> parts;
  std::vector<wire::Extent> members;
  std::vector<wire::Extent> subsets;
  for (std::size_t i = 0; i < node.parts.size(); ++i) {
    const Record& part = *node.parts[i];
    const bool is_subset = part.kind == node.kind;
    // When a bucket splits, its members are found in the bucket itself.
    const bool had_subset = i < earlier.size() && !earlier[i]->parts.empty();
    if (const auto same = std::ranges::find(earlier, part.id, &Written::id); same != earlier.end())
      parts.push_back(*same);
    else if (is_subset)
      parts.push_back(write_node(part, had_subset ? earlier[i].get() : before, append));
    else
      parts.push_back(std::make_shared<Written>(Written{part.id, append(part.body)}));
    (is_subset ? subsets : members).push_back(parts.back()->extent);
  }
  const auto member_list = wire::add_structs(wire::reuse(builder_), members);
  const auto subset_list = wire::add_structs(builder_, subsets);
  const wire::Extent extent =
      append(wire::finish(builder_, wire::CreateStoredSet(builder_, member_list, subset_list)));
  return std::make_shared<Written>(Written{node.id, extent, std::move(parts)});
}

}  // namespace sluice::stream
