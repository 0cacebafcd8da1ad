// A writer rank's planes, and the memory that readers can reach over them.
#pragma once

#include <list>
#include <mutex>

#include "control/protocol/wire.hpp"
#include "runtime/shared_memory.hpp"
#include "stream/transport/desk.hpp"
#include "stream/transport/plane_thread.hpp"

namespace sluice::stream {

class DataServer {
  // One plane's way to a region.
  struct Way {
    std::optional<Bytes> key{};
    std::optional<SkipReason> refusal{};  // with no key either, the plane is not open yet
    bool was_late = false;                // so the region's record lacks it
  };
  struct Exposure {
    std::uint64_t number;
    std::span<std::byte> memory;
    int fd;
    std::vector<Way> ways;  // by plane
    bool may_be_read = true;
  };
  struct Withdraw {
    DataServer* server;
    void operator()(Exposure* exposure) const;
  };

 public:
  // Readers can reach the memory for as long as this lives. It must go before the server.
  using Region = std::unique_ptr<Exposure, Withdraw>;

  DataServer(const Settings& settings, const PlaneIdentity& identity, const Log& log);

  // Throws only if no plane takes the memory. The number is not 0.
  Region register_memory(SharedMemory& memory, std::uint64_t number);
  // Withdraws a region whose bytes no reader wants any more.
  static void discard(Region region) { region->may_be_read = false; }

  // From now on the desk also answers questions about the spill, with a wire::SpilledBytes.
  void serve_spill(Desk::Answer answer);

  // A wire::Rank, and a wire::Region.
  [[nodiscard]] Bytes describe() const;
  [[nodiscard]] Bytes describe(const Region& region, int rank) const;

 private:
  void open_first_planes();
  void open_desk();
  Bytes answer(const wire::Question& question);
  void start_serving(std::size_t plane);
  Way expose(const Exposure& exposure, std::size_t plane);
  void warn_of(const Exposure& exposure, std::size_t plane) const;
  Bytes grant(const std::string& name);
  wire::Offset<wire::Access> add_access(wire::Builder& builder, const Exposure& exposure,
                                        std::size_t plane) const;

  const Settings settings_;
  PlaneIdentity identity_;
  const Log& log_;
  std::vector<ConfiguredPlane> configured_;  // After the constructor, only the desk changes these.
  LivenessPort liveness_port_;
  SharedMemory nonce_;

  mutable std::mutex mutex_;
  std::vector<std::unique_ptr<PlaneThread>> served_;  // null where the plane is skipped, or waits
  std::vector<std::optional<SkipReason>> skipped_;
  std::list<Exposure> exposures_;

  Region registered_nonce_;
  Desk::Answer spill_;
  std::optional<Desk> desk_;
};

constexpr std::size_t nonce_size = 16;

}  // namespace sluice::stream
