// Works around Quirk::crashes_on_closed_peer: such a provider's objects stay open, though never
// polled again, until the process has done with all of them.
#pragma once

#include "dataplane/rdma/discovery/libfabric.hpp"

namespace sluice::rdma {

class CloseTogether {
 public:
  // The one that this process has, for as long as anyone holds it.
  static std::shared_ptr<CloseTogether> shared();

  CloseTogether() = default;
  CloseTogether(const CloseTogether&) = delete;
  CloseTogether& operator=(const CloseTogether&) = delete;
  ~CloseTogether();

  // They will close in the order in which they were handed over.
  template <class... Handles>
  void take(Owned<Handles>&... handles) noexcept {
    ((handles && keep(handles->fid) && handles.release()), ...);
  }

 private:
  bool keep(fid& handle) noexcept;

  std::mutex mutex_;
  std::vector<fid*> handles_;
};

}  // namespace sluice::rdma
