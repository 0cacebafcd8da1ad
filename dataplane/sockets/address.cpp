#include "dataplane/sockets/address.hpp"

#include "dataplane/sockets/framing.hpp"

namespace sluice::dataplane::sockets {

WriterAddress WriterAddress::parse(ByteView bytes) {
  const auto require = [](bool condition) {
    if (!condition) throw Failure(SLUICE_INVALID, "the writer's address is damaged");
  };
  WriterAddress address{identity_in(bytes, protocol)};
  bytes = bytes.subspan(sizeof(Identity));
  require(!bytes.empty() && bytes.size() % sizeof(IpEndpoint) == 0 &&
          bytes.size() <= most_endpoints * sizeof(IpEndpoint));
  for (; !bytes.empty(); bytes = bytes.subspan(sizeof(IpEndpoint))) {
    const IpEndpoint& endpoint = address.endpoints.emplace_back(base::load<IpEndpoint>(bytes));
    require((endpoint.ip_version == 4 || endpoint.ip_version == 6) && endpoint.port != 0);
  }
  return address;
}

base::Bytes WriterAddress::serialize() const {
  base::Bytes bytes;
  base::append_value(bytes, writer);
  for (const IpEndpoint& endpoint : endpoints) base::append_value(bytes, endpoint);
  return bytes;
}

}  // namespace sluice::dataplane::sockets
