// A region of a writer rank. The planes forget it when this goes, which is before its router does.
#pragma once

#include "stream/copy/strided.hpp"
#include "stream/transport/router.hpp"

namespace sluice::stream {

// The bytes of a region that lies on disk, and so is reached over no plane.
class RegionStore {
 public:
  virtual ~RegionStore() = default;
  virtual void copy(std::byte* to, std::uint64_t from, std::uint64_t run, Axes axes) = 0;
};

class RemoteRegion {
 public:
  // The record's body is a wire::Region, not yet verified.
  explicit RemoteRegion(control::RecordPtr record, std::unique_ptr<RegionStore> store = nullptr);
  RemoteRegion(const RemoteRegion&) = delete;
  RemoteRegion& operator=(const RemoteRegion&) = delete;
  ~RemoteRegion();

  [[nodiscard]] const wire::Region& description() const { return description_; }
  // Null if it is in memory.
  [[nodiscard]] RegionStore* store() const { return store_.get(); }
  // Looks up the routes to its rank. Nothing below may be called before.
  RankRoutes& attach(Router& router);
  [[nodiscard]] RankRoutes& routes() const { return *routes_; }

  // Null unless this process has the region in its address space.
  [[nodiscard]] const std::byte* memory() const {
    return mapped_by_ != nullptr && mapped_by_->can_map() ? mapping_ : nullptr;
  }
  // False once it is clear that the region's bytes have to be read.
  [[nodiscard]] bool may_map() const;
  // Over a link that is up. False while the answer is on its way; after that, see memory.
  bool try_to_map(PlaneLink& link);

 private:
  control::RecordPtr record_;
  const wire::Region& description_;
  std::unique_ptr<RegionStore> store_;
  RankRoutes* routes_ = nullptr;
  const PlaneLink* mapped_by_ = nullptr;
  const std::byte* mapping_ = nullptr;
  bool unmappable_ = false;
};

using RemoteRegionPtr = std::shared_ptr<RemoteRegion>;

}  // namespace sluice::stream
