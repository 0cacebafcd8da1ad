// Decides which candidates a context may use, opens the best that works, and remembers why.
#pragma once

#include <map>

#include "dataplane/rdma/fabric/endpoint.hpp"

namespace sluice::rdma {

// A candidate whose whole set-up has worked.
struct OpenCandidate {
  std::shared_ptr<Domain> domain;
  std::unique_ptr<FabricEndpoint> endpoint;
};

class DeviceSelector {
 public:
  // Opens nothing. Throws SLUICE_INVALID for an option that names something that does not exist.
  explicit DeviceSelector(Config config);

  [[nodiscard]] const Config& config() const { return config_; }
  // What the options allow, best first.
  [[nodiscard]] const std::vector<Candidate>& candidates() const { return candidates_; }
  // Throws the reason if there are none.
  void require_candidates() const;

  // Empty if any part of the set-up fails, now or earlier. Everything is then released.
  std::optional<OpenCandidate> open(const Candidate& candidate, const std::string& job_key);
  // Says why each rejected candidate was.
  [[nodiscard]] Failure all_rejected() const;

  // Every candidate with its verdict so far, and notes on the host.
  [[nodiscard]] std::vector<Finding> findings() const;

 private:
  void check_names(const std::vector<Candidate>& offered) const;
  void admit(Candidate candidate);
  void read_options();
  void warn_about(const Candidate& chosen) const;
  [[nodiscard]] std::optional<Finding> rails_note() const;
  [[nodiscard]] std::string reason_to_pass_over(const Candidate& candidate) const;
  void reject(const Candidate& candidate, const std::string& detail, const std::string& advice);

  Config config_;
  std::string only_candidate_;
  bool allows_remote_write_ = false;
  Devices devices_;
  base::Strings offered_providers_;
  std::vector<Candidate> candidates_;
  std::vector<Finding> defective_;    // Devices that should have worked.
  std::vector<Finding> passed_over_;  // What the options leave out.
  std::map<const Candidate*, Finding> tried_;
};

}  // namespace sluice::rdma
