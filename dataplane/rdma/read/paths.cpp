#include "dataplane/rdma/read/paths.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dataplane/rdma/discovery/ranking.hpp"

namespace sluice::rdma {
namespace {

// Lower is likelier to get through. Rails may not be joined to each other.
int remoteness(const Candidate& own, const WriterAddress& rail) {
  return (own.subnet != rail.subnet ? 2 : 0) + (own.fabric != rail.fabric ? 1 : 0);
}

// Readers take turns over the rails that suit them.
Path path_from(const Candidate& own, std::span<const WriterAddress> writer, std::size_t turn) {
  std::size_t best = turn % writer.size();
  for (std::size_t i = 1; i < writer.size(); ++i)
    if (const std::size_t rail = (turn + i) % writer.size();
        remoteness(own, writer[rail]) < remoteness(own, writer[best]))
      best = rail;
  return {&own, best};
}

}  // namespace

Paths paths_to(std::span<const WriterAddress> writer, const DeviceSelector& selector,
               std::size_t turn) {
  const Config& config = selector.config();
  const WriterAddress& first = writer.front();
  const Provider provider(first.provider);
  turn += config.host_rank * count_rails(selector.candidates(), config);
  std::vector<Path> paths;
  base::Strings others;
  for (const Candidate& own : selector.candidates()) {
    if (own.provider == provider && own.info->addr_format == first.address_format)
      paths.push_back(path_from(own, writer, turn + paths.size()));
    base::add_once(others, own.subject());
  }
  if (paths.empty())
    throw Failure(SLUICE_UNAVAILABLE,
                  fmt::format("the writer has {} on {}, and the reader has {}", first.provider,
                              first.domain, base::join(others)));

  const auto remoteness_of = [&](const Path& path) {
    return remoteness(*path.own, writer[path.writers_rail]);
  };
  std::ranges::stable_sort(paths, {}, remoteness_of);
  std::size_t equals = 1;
  while (equals < paths.size() && remoteness_of(paths[equals]) == remoteness_of(paths.front()) &&
         are_equals(*paths[equals].own, *paths.front().own))
    ++equals;
  return {std::move(paths), equals, share_of(equals, config)};
}

}  // namespace sluice::rdma
