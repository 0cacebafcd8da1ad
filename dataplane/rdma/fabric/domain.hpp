// The fabric and domain of one candidate. A NIC has few to give, so on hardware all streams of a
// process share one.
#pragma once

#include <rdma/fi_domain.h>

#include <atomic>

#include "base/port_range.hpp"
#include "dataplane/rdma/discovery/candidates.hpp"
#include "dataplane/rdma/fabric/close_together.hpp"

namespace sluice::rdma {

// Reads in flight on one endpoint. Queues are cut down to this, which spares the device's memory.
constexpr std::size_t deepest_queue = 256;

// Any thread may use it.
class Domain {
 public:
  static std::shared_ptr<Domain> open(const Candidate& candidate, const std::string& job_key,
                                      base::PortRange ports);

  Domain(const Candidate& candidate, const std::string& job_key, base::PortRange ports);
  Domain(const Domain&) = delete;
  Domain& operator=(const Domain&) = delete;
  ~Domain();

  [[nodiscard]] const Candidate& candidate() const { return candidate_; }
  [[nodiscard]] const fi_info& info() const { return *info_; }
  // Whether an FI_MR_ bit was granted.
  [[nodiscard]] bool demands(int memory_mode) const { return (memory_mode_ & memory_mode) != 0; }

 private:
  friend class FabricEndpoint;

  std::uint64_t next_key();

  Candidate candidate_;
  Owned<fi_info> info_;
  base::PortRange ports_;
  int memory_mode_;
  std::uint64_t key_stride_;
  std::atomic<std::uint64_t> last_key_;
  std::shared_ptr<CloseTogether> close_together_;  // Null for most providers.
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
};

}  // namespace sluice::rdma
