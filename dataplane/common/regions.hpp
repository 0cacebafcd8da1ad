// A writer's registered regions, and the keys by which readers name them.
#pragma once

#include <memory>
#include <sluice/plugin.hpp>
#include <unordered_map>

#include "base/bytes.hpp"
#include "dataplane/common/failure.hpp"

namespace sluice::dataplane {

using base::ByteView;
using RegionId = std::uint64_t;

// The length lets a reader refuse a bad range itself. The writer trusts only its own table.
struct RegionKey {
  RegionId id;
  std::uint64_t length;
};

// Throws SLUICE_INVALID if a segment lies outside a region of this length.
void require_within(std::span<const sluice_segment> segments, std::uint64_t length);

// Throws SLUICE_INVALID if the key is malformed, or a segment lies outside its region.
RegionKey checked_key(ByteView key, std::span<const sluice_segment> segments = {});

Failure no_such_region();

class RegionTable {
 public:
  struct Memory {
    std::span<std::byte> bytes;
    int fd;
  };

  // `on_removal` runs when a region is deregistered, and must not throw.
  explicit RegionTable(std::function<void(RegionId)> on_removal = [](RegionId) {});

  std::unique_ptr<plugin::Region> add(const sluice_memory& memory);
  // Null if there is none.
  [[nodiscard]] const Memory* find(RegionId id) const;

 private:
  class Entry;

  std::function<void(RegionId)> on_removal_;
  // Ids count up from a random start, so a stale key or another writer's names nothing here.
  RegionId next_id_;
  std::unordered_map<RegionId, Memory> regions_;
};

}  // namespace sluice::dataplane
