// A writer's endpoint on one rail: its registrations, and the progress that serves reads of them.
#pragma once

#include "dataplane/rdma/fabric/doorbell.hpp"
#include "dataplane/rdma/fabric/spinner.hpp"
#include "dataplane/rdma/fabric/wire.hpp"
#include "dataplane/rdma/serve/served_memory.hpp"

namespace sluice::rdma {

class ServingEndpoint {
 public:
  explicit ServingEndpoint(std::unique_ptr<FabricEndpoint> endpoint)
      : endpoint_(std::move(endpoint)), memory_(*endpoint_) {}

  [[nodiscard]] WriterAddress address(const std::string& job_key) const;
  ServedMemory& memory() { return memory_; }
  FabricEndpoint& endpoint() { return *endpoint_; }

  void poll(const Config& config);
  // How long the writer may sleep: empty for not at all.
  std::optional<std::chrono::microseconds> longest_sleep();

 private:
  [[nodiscard]] bool wants_doorbell() const {
    return endpoint_->wait_descriptor() < 0 && !endpoint_->nic_serves_reads();
  }

  Doorbell doorbell_;
  Spinner spinner_;
  std::unique_ptr<FabricEndpoint> endpoint_;
  ServedMemory memory_;
};

}  // namespace sluice::rdma
