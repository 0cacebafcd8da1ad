// Each provider's rules, from its manual page and its attribute tables. Limits are scaled down, so
// that small tests reach them.
#include "tests/dataplane/rdma/stand_in.hpp"

namespace sluice::test {

Device pose_as(const std::string& provider, const std::string& domain) {
  constexpr int basic = 1;
  constexpr int scalable = 2;
  constexpr int pinned = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
  Device device{.provider = provider, .domain = "device0"};
  if (provider == "verbs;ofi_rxm") {
    device.domain = "mlx5_0";
    device.mr_mode = pinned;
    device.key_size = 4;
    device.claims_automatic_progress = device.nic_serves_reads = device.has_descriptor = true;
  } else if (provider == "ofi_rxd;verbs" || provider == "verbs;ofi_rxd") {
    device.domain = "mlx5_0-dgram";
    device.name_size = 32;
    device.longest_read = SIZE_MAX;
  } else if (provider == "cxi") {
    device.domain = "cxi0";
    device.mr_mode = FI_MR_ENDPOINT | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
    device.name_size = 4;
    device.nic_serves_reads = device.has_descriptor = true;
  } else if (provider == "efa") {
    device.domain = "rdmap0s6-rdm";
    device.fabric = "efa";
    device.mr_mode = pinned;
    device.key_size = 4;
    device.name_size = 32;
  } else if (provider == "gni") {
    device.mr_mode = basic;
    device.name_size = 80;  // Longer than FI_NAME_MAX.
    device.claims_automatic_progress = device.nic_serves_reads = true;
  } else if (provider == "opx") {
    device.domain = "hfi1";
    device.mr_mode = scalable;
    device.mode = FI_CONTEXT2;
    device.only_av_type = FI_AV_MAP;
    device.key_size = 2;
    device.name_size = 8;
  } else if (provider == "psm2" || provider == "psm3") {
    device.mode = FI_CONTEXT;
    device.claims_automatic_progress = true;
  }
  if (!domain.empty()) device.domain = domain;
  return device;
}

}  // namespace sluice::test
