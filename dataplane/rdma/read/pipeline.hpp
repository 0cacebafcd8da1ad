// Cuts reads into operations that the provider takes, and keeps many of them in flight.
#pragma once

#include <list>
#include <map>

#include "dataplane/rdma/fabric/endpoint.hpp"
#include "dataplane/rdma/fabric/wire.hpp"
#include "dataplane/rdma/read/pace.hpp"

namespace sluice::rdma {

// A registered stretch of a destination. It closes with the last operation that lands in it.
struct Window {
  std::span<std::byte> memory;
  MemoryRegion registration;
};

// One read of the host's.
struct HostRead {
  std::uint64_t token;
  RemoteKey region;
  std::span<const sluice_segment> segments;

  // How far it has been posted.
  std::size_t segment = 0;
  std::uint64_t offset = 0;
  std::size_t in_flight = 0;
  std::shared_ptr<Window> window;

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

// Destroying it is the only way to stop a read: fi_cancel cancels none.
class Pipeline {
 public:
  explicit Pipeline(std::unique_ptr<FabricEndpoint> endpoint);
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
    RemoteWriter& writer;
    std::list<HostRead>::iterator read;
    std::uint64_t bytes;
  };
  // Retires the operation that an event is about. Empty if it is about none.
  std::optional<Finished> finish(const FabricEvent& event);

 private:
  struct Operation {
    fi_context2 context{};  // The provider's, until the operation completes.
    RemoteWriter* writer = nullptr;
    std::list<HostRead>::iterator read;
    std::span<std::byte> destination;
    std::byte* bounce = nullptr;  // Where the bytes land first, if not in the destination.
  };

  PostResult post_one(RemoteWriter& writer);
  fi_addr_t address_of(const WriterAddress& writer);
  bool open_window(HostRead& read, std::span<std::byte> destination);

  // In this order, so that memory outlives the endpoint, and the endpoint its registrations.
  base::Bytes bounce_memory_;
  std::vector<Operation> operations_;
  std::unique_ptr<FabricEndpoint> endpoint_;
  MemoryRegion bounce_;
  std::vector<std::shared_ptr<Window>> windows_;  // Each operation's.
  std::vector<Operation*> idle_;
  std::map<base::Bytes, fi_addr_t> addresses_;
};

}  // namespace sluice::rdma
