#include "dataplane/common/regions.hpp"

#include "base/random.hpp"

namespace sluice::dataplane {

void require_within(std::span<const sluice_segment> segments, std::uint64_t length) {
  for (const sluice_segment& segment : segments)
    if (!base::lies_within(segment.offset, segment.length, length))
      throw Failure(SLUICE_INVALID, std::to_string(segment.length) + " bytes from offset " +
                                        std::to_string(segment.offset) +
                                        " lie outside a region of " + std::to_string(length) +
                                        " bytes");
}

RegionKey checked_key(ByteView key, std::span<const sluice_segment> segments) {
  if (key.size() != sizeof(RegionKey))
    throw Failure(SLUICE_INVALID, "the region's key is not one of this plane's");
  const auto region = base::load<RegionKey>(key);
  require_within(segments, region.length);
  return region;
}

Failure no_such_region() {
  return {SLUICE_INVALID, "the writer has no such region, or has dropped it"};
}

class RegionTable::Entry final : public plugin::Region {
 public:
  Entry(RegionTable& table, const sluice_memory& memory)
      : table_(table), key_{table.next_id_++, memory.length} {
    table_.regions_[key_.id] = {{static_cast<std::byte*>(memory.address), memory.length},
                                memory.fd};
  }
  ~Entry() override {
    table_.regions_.erase(key_.id);
    table_.on_removal_(key_.id);
  }
  [[nodiscard]] ByteView key() const noexcept override { return base::bytes_of(key_); }

 private:
  RegionTable& table_;
  RegionKey key_;
};

RegionTable::RegionTable(std::function<void(RegionId)> on_removal)
    : on_removal_(std::move(on_removal)), next_id_(base::random_value<RegionId>()) {}

std::unique_ptr<plugin::Region> RegionTable::add(const sluice_memory& memory) {
  return std::make_unique<Entry>(*this, memory);
}

const RegionTable::Memory* RegionTable::find(RegionId id) const {
  const auto found = regions_.find(id);
  return found == regions_.end() ? nullptr : &found->second;
}

}  // namespace sluice::dataplane
