// The libfabric objects of one candidate, used as the modes that it was granted demand.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include "base/port_range.hpp"
#include "dataplane/rdma/discovery/candidates.hpp"
#include "dataplane/rdma/fabric/close_together.hpp"

namespace sluice::rdma {

// Reads in flight on one endpoint. Queues are cut down to this, which spares the device's memory.
constexpr std::size_t deepest_queue = 256;

class Domain {
 public:
  Domain(const Candidate& candidate, const std::string& job_key, base::PortRange ports = {});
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

  const Candidate& candidate_;
  Owned<fi_info> info_;
  base::PortRange ports_;
  int memory_mode_;
  std::uint64_t keys_issued_ = 0;
  std::shared_ptr<CloseTogether> close_together_;  // Null for most providers.
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
};

// It must close before its endpoint, unless FabricEndpoint::stop has been called.
struct MemoryRegion {
  Owned<fid_mr> handle;
  void* descriptor = nullptr;
  std::uint64_t key = 0;
  std::uint64_t base = 0;  // The remote address of the first byte.
};

struct FabricEvent {
  void* context = nullptr;    // Null if the provider cannot say which operation failed.
  bool spares_reads = false;  // The error is known to be about something else.
  std::string error;          // Empty for a success.
};

class FabricEndpoint {
 public:
  explicit FabricEndpoint(Domain& domain);
  FabricEndpoint(const FabricEndpoint&) = delete;
  FabricEndpoint& operator=(const FabricEndpoint&) = delete;
  ~FabricEndpoint();

  [[nodiscard]] const Domain& domain() const { return domain_; }
  [[nodiscard]] bool has(Quirk quirk) const { return domain_.candidate().has(quirk); }
  [[nodiscard]] fid_ep* handle() const { return endpoint_.get(); }
  // Binary, like all endpoint names.
  [[nodiscard]] ByteView name() const { return name_; }
  [[nodiscard]] std::string printable(ByteView name) const;

  fi_addr_t resolve(ByteView name);

  // `access` is FI_REMOTE_READ for a source, and FI_READ for a destination.
  MemoryRegion register_memory(std::span<std::byte> memory, std::uint64_t access);

  // Makes progress. The events last until the next call.
  std::span<const FabricEvent> poll();

  // -1 if the provider has no descriptor to sleep on.
  [[nodiscard]] int wait_descriptor() const { return wait_descriptor_; }
  // Arms the descriptor. False if there is work to poll for.
  bool may_sleep();

  // With operations in flight, call this before closing registrations and then the endpoint. It
  // closes the endpoint now, unless the provider wants the registrations gone first.
  void stop() noexcept;

 private:
  void open_queue();
  void open_endpoint();
  void open_endpoint_in(const base::PortRange& ports);
  void bind_event_queue();
  void fetch_name();
  FabricEvent take_error();
  void drain() noexcept;

  Domain& domain_;
  Owned<fid_av> addresses_;
  Owned<fid_cq> queue_;
  Owned<fid_eq> event_queue_;  // Null for most providers.
  Owned<fid_ep> endpoint_;
  int wait_descriptor_ = -1;
  bool signalled_ = false;  // A completion may have left the descriptor readable.
  bool clear_signal_ = false;
  base::Bytes name_;
  std::vector<FabricEvent> events_;
};

}  // namespace sluice::rdma
