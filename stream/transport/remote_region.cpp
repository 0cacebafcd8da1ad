#include "stream/transport/remote_region.hpp"

namespace sluice::stream {

RemoteRegion::RemoteRegion(control::RecordPtr record, std::unique_ptr<RegionStore> store)
    : record_(std::move(record)),
      description_(wire::verified<wire::Region>(record_->body)),
      store_(std::move(store)) {}

RemoteRegion::~RemoteRegion() {
  if (routes_ == nullptr || store_) return;
  for (PlaneLink& link : routes_->links()) link.forget(description_);
}

RankRoutes& RemoteRegion::attach(Router& router) {
  if (routes_ == nullptr) routes_ = &router.routes_to(static_cast<int>(description_.rank()));
  return *routes_;
}

bool RemoteRegion::may_map() const {
  const PlaneLink* link = routes().first_choice(description_);
  return !unmappable_ && !store_ && link != nullptr && (!link->health().is_up() || link->can_map());
}

bool RemoteRegion::try_to_map(PlaneLink& link) {
  if (unmappable_ || !link.can_map() || memory() != nullptr) return true;
  try {
    const std::optional<ByteView> memory = link.map(description_);
    if (!memory) return false;
    mapping_ = memory->data();
    mapped_by_ = &link;
  } catch (const plugin::Failure& failure) {
    if (failure.status() != SLUICE_UNAVAILABLE) throw;
    unmappable_ = true;
  }
  return true;
}

}  // namespace sluice::stream
