#pragma once

#include "base/socks.hpp"
#include "dataplane/connection/reactor.hpp"
#include "tools/relay/destinations.hpp"

namespace sluice::tools::relay {

// One reader's connection, and the one that it asks for. It holds none of their bytes: what one
// socket cannot take yet stays in the other.
class Tunnel {
 public:
  // All tunnels share the scratch. `on_ready` should call `advance`.
  Tunnel(dataplane::Reactor& reactor, base::Descriptor reader, const Destinations& destinations,
         std::span<std::byte> scratch, const dataplane::Callback& on_ready);

  // False when the tunnel is over, as it is if this throws.
  bool advance();

 private:
  enum class Stage { asking, connecting, forwarding };

  bool hear_request();
  bool finish_connecting();
  bool refuse(base::SocksReply reply);
  bool forward(dataplane::WatchedSocket& from, dataplane::WatchedSocket& to);

  dataplane::Reactor& reactor_;
  const Destinations& destinations_;
  std::span<std::byte> scratch_;
  dataplane::Callback on_ready_;
  dataplane::WatchedSocket reader_;
  std::optional<dataplane::WatchedSocket> writer_;
  base::SocksServer socks_;
  base::IpPort destination_;
  Stage stage_ = Stage::asking;
  bool reader_sends_ = true;
  bool writer_sends_ = true;
  bool is_overdue_ = false;
  std::optional<dataplane::Timer> patience_;  // Until it forwards.
};

}  // namespace sluice::tools::relay
