#pragma once

#include <atomic>
#include <list>

#include "tools/relay/tunnel.hpp"

namespace sluice::tools::relay {

// A SOCKS5 server for one stream's endpoints.
class Server {
 public:
  Server(base::Descriptor listener, const Destinations& destinations);

  // Serves until `stop` is set, and then for a moment more while any tunnel is open.
  void run(const std::atomic<bool>& stop);

 private:
  using Tunnels = std::list<std::optional<Tunnel>>;

  void turn();
  void accept_readers();
  void advance(Tunnels::iterator tunnel);
  void complain(const std::string& text);

  const Destinations& destinations_;
  base::Bytes scratch_;
  dataplane::Reactor reactor_;
  dataplane::WatchedSocket listener_;
  dataplane::Timer resume_;
  Tunnels tunnels_;
  bool has_complained_ = false;
};

}  // namespace sluice::tools::relay
