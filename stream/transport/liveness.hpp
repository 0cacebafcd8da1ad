// Tells a dead process from a slow one. A fabric reports a dead peer late or never, but the kernel
// refuses connections to a port from the moment that its owner dies.
#pragma once

#include "base/descriptor.hpp"
#include "control/rendezvous/tcp_endpoint.hpp"

namespace sluice::stream {

// Listens. A connection that sends nothing is never accepted, and others only by a Desk.
class LivenessPort {
 public:
  explicit LivenessPort(const std::string& interface, const PortRange& ports = {});

  [[nodiscard]] const std::vector<control::TcpEndpoint>& endpoints() const { return endpoints_; }
  [[nodiscard]] const std::vector<Descriptor>& listeners() const { return sockets_; }

 private:
  std::vector<Descriptor> sockets_;
  std::vector<control::TcpEndpoint> endpoints_;
};

enum class Liveness { alive, dead, unknown };

// A firewall refuses too, and so does another host with the same private address. A refusal
// therefore counts only on a network where a port of a live process has answered.
class LivenessProbe {
 public:
  LivenessProbe() = default;
  // Takes at most 50 ms.
  explicit LivenessProbe(const std::vector<control::TcpEndpoint>& alive);

  [[nodiscard]] bool is_unusable() const { return answered_.empty(); }
  // Those of a port's addresses that are on a network that has answered.
  [[nodiscard]] std::vector<control::TcpEndpoint> reachable(
      std::vector<control::TcpEndpoint> port) const;
  // Takes at most 100 ms.
  [[nodiscard]] Liveness knock(const std::vector<control::TcpEndpoint>& port) const;

 private:
  std::vector<std::string> answered_;
  std::vector<std::string> unanswered_;
};

}  // namespace sluice::stream
