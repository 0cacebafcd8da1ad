// The ways in which this host could do RDMA: a provider, on a domain, from an address.
#pragma once

#include "dataplane/rdma/discovery/devices.hpp"
#include "dataplane/rdma/discovery/libfabric.hpp"
#include "dataplane/rdma/discovery/quirks.hpp"

namespace sluice::rdma {

struct Candidate {
  std::shared_ptr<const fi_info> info;
  Provider provider;
  Quirks quirks;
  std::string fabric;
  std::string domain;  // "rxe0-dgram"
  std::string device;  // "rxe0"
  base::Strings interfaces;
  std::string address;  // Its IP address and subnet, where it has them.
  std::string subnet;
  bool hardware = false;
  std::uint64_t bits_per_second = 0;  // 0 if unknown.
  bool is_infiniband = false;
  std::optional<int> distance{};  // As distance_to gives it.
  bool is_spare = false;          // Its device has a better address.

  [[nodiscard]] bool has(Quirk quirk) const { return quirks.has(quirk); }
  // "verbs;ofi_rxm on mlx5_0"
  [[nodiscard]] std::string subject() const;
  // The value of rdma.Candidate that picks it.
  [[nodiscard]] std::string id() const;
  [[nodiscard]] std::string facts() const;
};

// Everything that libfabric offers for reliable one-sided reads, in its order and without repeats.
std::vector<Candidate> find_candidates(const Devices& devices);

}  // namespace sluice::rdma
