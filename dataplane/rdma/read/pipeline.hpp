// Cuts reads into operations that the provider takes, and keeps many of them in flight.
#pragma once

#include <list>
#include <map>

#include "dataplane/rdma/fabric/endpoint.hpp"
#include "dataplane/rdma/fabric/wire.hpp"
#include "dataplane/rdma/read/bounce_pool.hpp"
#include "dataplane/rdma/read/pace.hpp"

namespace sluice::rdma {

// The host's memory that keeps its pages: each one's size, by its start.
using Destinations = std::map<const std::byte*, std::size_t>;

// One read of the host's.
struct HostRead {
  std::uint64_t token;
  RemoteKey region;
  std::span<const sluice_segment> segments;

  // How far it has been posted.
  std::size_t segment = 0;
  std::uint64_t offset = 0;
  std::size_t in_flight = 0;

  // Steps over finished and empty segments. True if none is left.
  bool all_posted();
};

// One writer, as a reader sees it.
struct RemoteWriter {
  WriterAddress published;
  std::list<HostRead> reads;
  std::optional<Failure> failure;  // The first one sticks.

  // These belong to the current endpoint.
  fi_addr_t address = FI_ADDR_NOTAVAIL;
  std::list<HostRead>::iterator unposted = reads.end();
  std::size_t in_flight = 0;
  std::uint64_t bytes_in_flight = 0;

  Clock::duration last_progress{};  // On its endpoint's clock.
  Clock::time_point last_ring{};
  std::uint64_t bytes_received = 0;
  Pace pace{};

  // Forgets all that was posted.
  void rewind() noexcept;
};

// fi_cancel cancels no read. One is stopped by destroying the pipeline, or else is disowned.
class Pipeline {
 public:
  Pipeline(std::unique_ptr<FabricEndpoint> endpoint, const Destinations& destinations);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  [[nodiscard]] FabricEndpoint& endpoint() const { return *endpoint_; }

  enum class PostResult {
    posted,   // All is posted, or the writer has its share in flight.
    no_room,  // Other writers have taken the room.
    again     // The provider answered FI_EAGAIN.
  };
  // Posts as much of the writer's reads as there is room for.
  PostResult post(RemoteWriter& writer);

  struct Finished {
    RemoteWriter* writer;  // Null if it was disowned.
    std::list<HostRead>::iterator read;
    std::uint64_t bytes;
  };
  // Retires the operation that an event is about. Empty if it is about none.
  std::optional<Finished> finish(const FabricEvent& event);

  // Only under Quirk::close_waits_for_reads, where every operation lands in the bounce pool. The
  // writer's go on, and their bytes are dropped.
  void disown(const RemoteWriter& writer) noexcept;
  // Whether such operations have taken half of its room.
  [[nodiscard]] bool is_clogged() const;
  [[nodiscard]] bool is_idle() const { return idle_.size() == operations_.size(); }

  // The host takes one of the destinations back.
  void forget(const std::byte* destination) noexcept { registered_.erase(destination); }

 private:
  struct Operation {
    fi_context2 context{};  // The provider's, until the operation completes.
    bool is_posted = false;
    RemoteWriter* writer = nullptr;
    std::list<HostRead>::iterator read;
    std::span<std::byte> destination;
    std::byte* bounce = nullptr;  // Where the bytes land first, if not in the destination.
  };

  PostResult post_one(RemoteWriter& writer);
  fi_addr_t address_of(const WriterAddress& writer);
  std::optional<void*> descriptor_for(std::span<const std::byte> destination);

  // In this order, so that memory outlives the endpoint, and the endpoint its registrations.
  std::optional<BouncePool> pool_;  // Unless the provider can read into any memory.
  std::vector<Operation> operations_;
  std::unique_ptr<FabricEndpoint> endpoint_;
  MemoryRegion bounce_;
  const Destinations& destinations_;
  std::map<const std::byte*, MemoryRegion> registered_;  // With no handle where that has failed.
  std::vector<Operation*> idle_;
  std::map<base::Bytes, fi_addr_t> addresses_;
};

}  // namespace sluice::rdma
