// A reader's endpoint on one candidate, and the writers that it reaches through it. It decides when
// a writer has failed, and replaces the endpoint when reads must be stopped.
#pragma once

#include "dataplane/common/completions.hpp"
#include "dataplane/rdma/fabric/device_selector.hpp"
#include "dataplane/rdma/fabric/spinner.hpp"
#include "dataplane/rdma/fabric/wait_set.hpp"
#include "dataplane/rdma/read/pipeline.hpp"

namespace sluice::rdma {

// What a reader's endpoints share.
struct ReaderShared {
  const Config& config;
  dataplane::Completions& completions;
  WaitSet& waits;
  const Destinations& destinations;
};

class ReadEndpoint {
 public:
  ReadEndpoint(ReaderShared shared, const Candidate& candidate, OpenCandidate opened,
               std::string job_key);
  ReadEndpoint(const ReadEndpoint&) = delete;
  ReadEndpoint& operator=(const ReadEndpoint&) = delete;
  ~ReadEndpoint() { close_pipeline(); }

  [[nodiscard]] const Candidate& candidate() const { return candidate_; }
  [[nodiscard]] const std::shared_ptr<Domain>& domain() const { return domain_; }
  [[nodiscard]] const std::string& job_key() const { return job_key_; }

  // Returns the writer's name in printable form.
  std::string attach(RemoteWriter& writer);
  // Completes the writer's reads at once.
  void detach(RemoteWriter& writer) noexcept;

  // False is back-pressure.
  bool start(RemoteWriter& writer, HostRead read);
  void forget(const std::byte* destination) noexcept;
  void poll();
  // How long the reader may sleep: empty for not at all, and negative for ever.
  std::optional<std::chrono::microseconds> longest_sleep();

 private:
  void adopt(std::unique_ptr<FabricEndpoint> endpoint);
  Pipeline& pipeline();
  void close_pipeline() noexcept;
  void keep_time();
  void collect();
  void handle(const FabricEvent& event);
  void advance(RemoteWriter& writer);
  void ring_if_due(RemoteWriter& writer);
  void fail(RemoteWriter& writer, sluice_status status, const std::string& cause);
  void settle_failures() noexcept;

  ReaderShared shared_;
  std::string job_key_;
  const Candidate& candidate_;
  std::shared_ptr<Domain> domain_;
  std::unique_ptr<Pipeline> pipeline_;  // Opened again on demand.
  std::vector<RemoteWriter*> writers_;
  std::vector<RemoteWriter*> busy_;  // Those with reads.
  const Failure canceled_{SLUICE_CANCELED, "the peer was disconnected"};
  bool refused_ = false;
  Spinner spinner_;

  // Deadlines count only time that the host spends waiting: it may not poll for hours.
  Clock::duration time_waited_{};
  Clock::time_point last_poll_;
  Clock::time_point last_activity_;
};

}  // namespace sluice::rdma
