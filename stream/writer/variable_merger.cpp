#include "stream/writer/variable_merger.hpp"

namespace sluice::stream {

void VariableMerger::take(std::size_t rank, ByteView share) {
  const auto& variable = wire::trusted<wire::Variable>(share);
  const std::string_view name = wire::text(variable.name());
  if (!changed_.contains(name)) changed_.emplace(name);
  auto found = shares_.find(name);
  if (found == shares_.end()) found = shares_.emplace(name, Shares()).first;
  if (variable.type() == nullptr)
    found->second.erase(rank);
  else
    found->second[rank].assign(share.begin(), share.end());
}

const RecordPtr& VariableMerger::layout() {
  for (auto name = changed_.begin(); name != changed_.end(); name = changed_.erase(name)) {
    const auto found = shares_.find(*name);
    if (found != shares_.end() && !found->second.empty()) {
      merge(*name, found->second);
      continue;
    }
    set_.erase(*name);
    shares_.erase(*name);
  }
  return set_.root();
}

void VariableMerger::merge(std::string_view name, const Shares& shares) {
  const auto& [first_rank, first_share] = *shares.begin();
  const Signature first = signature_of(wire::trusted<wire::Variable>(first_share));
  Slabs slabs;
  for (const auto& [rank, bytes] : shares) {
    const auto& share = wire::trusted<wire::Variable>(bytes);
    if (signature_of(share) != first)
      fail_on_difference(name, first, fmt::format("on rank {}", first_rank), signature_of(share),
                         fmt::format("on rank {}; the step is discarded", rank));
    slabs.append(rank, share);
    require_within(std::span(slabs.slabs).size_bytes() + std::span(slabs.extents).size_bytes() +
                       std::span(slabs.cuts).size_bytes(),
                   limits::variable_metadata_bytes, "the bytes of one variable's layout");
  }
  set_.assign(name, encode_variable(builder_, name, first, slabs));
  wire::reuse(builder_);
}

}  // namespace sluice::stream
