// The rdma plane: one-sided reads on libfabric's reliable datagram endpoints.
#include "dataplane/rdma/fabric/device_selector.hpp"
#include "dataplane/rdma/read/reader.hpp"
#include "dataplane/rdma/serve/writer.hpp"

namespace sluice::rdma {
namespace {

struct RdmaPlane {
  static constexpr std::uint64_t merge_below = 8192;
  static constexpr bool counts_bytes = true;
  static constexpr bool has_rails = true;
  static constexpr bool registers_destinations = true;
  static constexpr bool discards_memory = true;
  static constexpr bool times_bare_reads = true;

  static std::unique_ptr<plugin::Context> open(const Config& config) {
    return config.role == SLUICE_ROLE_WRITER ? open_writer(config) : open_reader(config);
  }

  static std::vector<Finding> survey(const Config& config) {
    return DeviceSelector(config).findings();
  }
};

}  // namespace
}  // namespace sluice::rdma

const sluice_plugin* sluice_plugin_v1() { return sluice::plugin::table<sluice::rdma::RdmaPlane>(); }
