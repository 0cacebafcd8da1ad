#include "dataplane/rdma/fabric/close_together.hpp"

namespace sluice::rdma {

std::shared_ptr<CloseTogether> CloseTogether::shared() {
  static std::mutex mutex;
  static std::weak_ptr<CloseTogether> current;
  const std::lock_guard lock(mutex);
  std::shared_ptr<CloseTogether> group = current.lock();
  if (!group) current = group = std::make_shared<CloseTogether>();
  return group;
}

CloseTogether::~CloseTogether() {
  for (fid* handle : handles_) fi_close(handle);
}

bool CloseTogether::keep(fid& handle) noexcept {
  try {
    const std::lock_guard lock(mutex_);
    handles_.push_back(&handle);
    return true;
  } catch (const std::exception&) {
    return false;  // Its owner closes it now.
  }
}

}  // namespace sluice::rdma
