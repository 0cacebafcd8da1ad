#pragma once

#include "base/mapping.hpp"
#include "dataplane/common/failure.hpp"
#include "dataplane/rdma/fabric/domain.hpp"

namespace sluice::rdma {

// Memory of the plane's own, for a provider to see. If that caches by address, these addresses
// never hold other pages.
class FabricBuffer {
 public:
  FabricBuffer(const Domain& domain, std::size_t size) try
      : pages_(base::Mapping::anonymous(size)),
        must_retire_(domain.candidate().has(Quirk::always_caches_by_address)) {
    base::withhold_from_children(pages_.bytes());
  } catch (const base::SystemError& error) {
    throw dataplane::to_failure(error);
  }
  FabricBuffer(const FabricBuffer&) = delete;
  FabricBuffer& operator=(const FabricBuffer&) = delete;
  ~FabricBuffer() {
    if (must_retire_) pages_.retire();
  }

  [[nodiscard]] std::span<std::byte> bytes() const { return pages_.bytes(); }

 private:
  base::Mapping pages_;
  bool must_retire_;
};

}  // namespace sluice::rdma
