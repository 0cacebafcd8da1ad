// An endpoint with its queues, used as the modes that its domain was granted demand.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include "dataplane/rdma/fabric/domain.hpp"

namespace sluice::rdma {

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
  // `role` is a SLUICE_ROLE_.
  FabricEndpoint(std::shared_ptr<Domain> domain, std::uint32_t role);
  FabricEndpoint(const FabricEndpoint&) = delete;
  FabricEndpoint& operator=(const FabricEndpoint&) = delete;
  ~FabricEndpoint();

  [[nodiscard]] const Domain& domain() const { return *domain_; }
  [[nodiscard]] bool has(Quirk quirk) const { return domain_->candidate().has(quirk); }
  // Otherwise the CPU copies the bytes, and only while it polls.
  [[nodiscard]] bool nic_serves_reads() const { return nic_serves_reads_; }
  [[nodiscard]] fid_ep* handle() const { return endpoint_.get(); }
  // Binary, like all endpoint names.
  [[nodiscard]] ByteView name() const { return name_; }
  [[nodiscard]] std::string printable(ByteView name) const;

  fi_addr_t resolve(ByteView name);

  // `access` is FI_REMOTE_READ for a source, and FI_READ for a destination.
  MemoryRegion register_memory(std::span<std::byte> memory, std::uint64_t access);

  // Makes progress. The events last until the next call.
  std::span<const FabricEvent> poll();

  // -1 if the provider has no descriptor to sleep on, or once that has proved useless.
  [[nodiscard]] int wait_descriptor() const { return wait_descriptor_; }
  // Arms the descriptor. False if there is work to poll for.
  bool may_sleep();

  // With operations in flight, call this before closing registrations and then the endpoint. It
  // closes the endpoint now, unless the provider wants the registrations gone first.
  void stop() noexcept;

 private:
  void open_queue(std::uint32_t role);
  void open_endpoint();
  void open_endpoint_in(const base::PortRange& ports);
  void bind_event_queue();
  void fetch_name();
  [[nodiscard]] bool device_reads() const;
  bool has_work();
  FabricEvent take_error();
  void drain() noexcept;

  std::shared_ptr<Domain> domain_;
  Owned<fid_av> addresses_;
  Owned<fid_cq> queue_;
  Owned<fid_eq> event_queue_;  // Null for most providers.
  Owned<fid_ep> endpoint_;
  int wait_descriptor_ = -1;
  bool signalled_ = false;  // A completion may have left the descriptor readable.
  bool clear_signal_ = false;
  bool nic_serves_reads_ = false;
  int vain_wakes_ = 0;  // In a row.
  base::Bytes name_;
  std::vector<FabricEvent> events_;
};

}  // namespace sluice::rdma
