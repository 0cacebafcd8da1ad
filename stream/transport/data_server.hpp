// A writer rank's planes. Each has a thread, so that reads are served while the program computes.
#pragma once

#include "control/protocol/wire.hpp"
#include "stream/transport/liveness.hpp"
#include "stream/transport/planes.hpp"

namespace sluice::stream {

class ServedPlane;

// Memory that readers can reach, for as long as this lives.
class Exposure {
 public:
  // Adds the wire::Access for each plane.
  [[nodiscard]] wire::Offset<wire::Vector<wire::Offset<wire::Access>>> describe(
      wire::Builder& builder, bool with_addresses = false) const;

 private:
  friend class Server;
  friend class ServedPlane;
  using Registration = host::Plane::Registration;
  struct Deregister {
    ServedPlane* plane;
    void operator()(const Registration* registration) const;
  };
  struct Way {
    std::string plane;
    Bytes address{};
    Bytes key{};
    std::unique_ptr<const Registration, Deregister> registration{};
    Refusal refusal{};  // without a registration
  };
  std::vector<Way> ways_;
};

class Server {
 public:
  Server(const Settings& settings, const PlaneIdentity& identity, const Log& log);
  ~Server();

  // Throws only if no plane takes the memory. The exposure must go before the server.
  Exposure expose(control::SharedMemory& memory);
  // A wire::Rank.
  [[nodiscard]] Bytes describe() const;

 private:
  const Log& log_;
  std::vector<PlaneSlot> slots_;
  std::vector<std::unique_ptr<ServedPlane>> served_;  // null where the slot was refused
  control::Beacon beacon_;
  control::SharedMemory nonce_;
  Exposure nonce_exposure_;
};

constexpr std::size_t nonce_size = 16;

}  // namespace sluice::stream
