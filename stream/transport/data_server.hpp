// A writer rank's planes. Each has a thread, so that reads are served while the program computes.
#pragma once

#include "control/protocol/wire.hpp"
#include "runtime/shared_memory.hpp"
#include "stream/transport/liveness.hpp"
#include "stream/transport/planes.hpp"

namespace sluice::stream {

class PlaneThread;

// Memory that readers can reach, for as long as this lives.
class RegisteredRegion {
 public:
  // Adds the wire::Access for each plane.
  [[nodiscard]] wire::Offset<wire::Vector<wire::Offset<wire::Access>>> describe(
      wire::Builder& builder, bool with_addresses = false) const;

 private:
  friend class DataServer;
  friend class PlaneThread;
  using Registration = host::Plane::Registration;
  struct Deregister {
    PlaneThread* plane;
    void operator()(const Registration* registration) const;
  };
  struct PlaneRegistration {
    std::string plane;
    Bytes address{};
    Bytes key{};
    std::unique_ptr<const Registration, Deregister> registration{};
    SkipReason reason{};  // without a registration
  };
  std::vector<PlaneRegistration> planes_;
};

class DataServer {
 public:
  DataServer(const Settings& settings, const PlaneIdentity& identity, const Log& log);
  ~DataServer();

  // Throws only if no plane takes the memory. The region must go before the server.
  RegisteredRegion register_memory(SharedMemory& memory);
  // A wire::Rank.
  [[nodiscard]] Bytes describe() const;

 private:
  const Log& log_;
  std::vector<ConfiguredPlane> configured_;
  std::vector<std::unique_ptr<PlaneThread>> served_;  // null where the plane is skipped
  LivenessPort liveness_port_;
  SharedMemory nonce_;
  RegisteredRegion registered_nonce_;
};

constexpr std::size_t nonce_size = 16;

}  // namespace sluice::stream
