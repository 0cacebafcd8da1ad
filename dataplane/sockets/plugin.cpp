// The sockets plane: reads over TCP.
#include "dataplane/sockets/address.hpp"
#include "dataplane/sockets/reader.hpp"
#include "dataplane/sockets/writer.hpp"

namespace sluice::dataplane::sockets {

struct SocketsPlane {
  static constexpr std::uint64_t merge_below = 256;
  static constexpr std::uint64_t traits = SLUICE_TRAIT_NO_FABRIC | SLUICE_TRAIT_CONFIDENTIAL;
  static constexpr bool counts_bytes = true;
  static constexpr bool has_rails = true;

  static std::unique_ptr<plugin::Context> open(const plugin::Config& config) {
    return config.role == SLUICE_ROLE_WRITER ? open_writer(config) : open_reader(config);
  }

  static std::vector<std::string> tcp_endpoints(ByteView address) {
    std::vector<std::string> names;
    for (const IpEndpoint& endpoint : WriterAddress::parse(address).endpoints)
      names.push_back(endpoint.resolve().name);
    return names;
  }
};

}  // namespace sluice::dataplane::sockets

const sluice_plugin* sluice_plugin_v1() {
  return sluice::plugin::table<sluice::dataplane::sockets::SocketsPlane>();
}
