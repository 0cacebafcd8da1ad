// How a reader rank reaches the writer's ranks: for each, the first plane that works. Nothing is
// opened or connected until it is needed.
#pragma once

#include <sluice/reader.hpp>

#include "control/protocol/catalog.hpp"
#include "runtime/wait.hpp"
#include "stream/transport/liveness.hpp"
#include "stream/transport/planes.hpp"

namespace sluice::stream {

// One plane to one writer rank.
struct Link {
  // It is up once a read of the writer's nonce has proved it.
  enum class State { untried, connected, probing, up, down };

  ConfiguredPlane* slot;
  const wire::Access* offer;  // the writer's; null if it has never heard of the plane
  State state = State::untried;
  host::Plane::Peer peer{};
  // Stopping reads takes a disconnect, which would unmap the program's views. So on a plane that
  // maps, the peer that passed the probe comes here, and any reads get another.
  host::Plane::Peer mapper{};
  SkipReason refusal{};  // when down
  control::Seconds last_progress{};
  control::Seconds failed_at{};
  bool was_up = false;
  bool warned = false;

  [[nodiscard]] host::Plane& plane() const { return *slot->plane; }
  void connect() { peer = plane().connect(wire::bytes(offer->address())); }
};

struct Path {
  int rank;
  const wire::Rank* writer;
  std::vector<Link> links{};  // in the order of DataTransport
  control::Seconds last_progress{};
  const Link* in_use = nullptr;
  Route route{};
};

// A region of a writer rank.
struct RemoteRegion {
  control::RecordPtr record;
  const wire::Region* description;
  Path* path = nullptr;  // once it has been needed
  const Link* mapped_by = nullptr;
  const std::byte* mapping = nullptr;
  bool unmappable = false;
  std::optional<std::size_t> job{};  // its place in the transfer that is being prepared

  // Null unless this process has the region in its address space.
  [[nodiscard]] const std::byte* memory() const {
    return mapped_by != nullptr && mapped_by->mapper ? mapping : nullptr;
  }
  // Empty if the plane has no way to the region.
  [[nodiscard]] std::optional<ByteView> key(const Link& link) const;
};

class Router {
 public:
  // Throws if it is clear already that this rank has no plane in common with the writer.
  Router(const Settings& settings, const PlaneIdentity& identity, control::Record roster,
         const Log& log);

  [[nodiscard]] int writer_ranks() const { return static_cast<int>(roster_.parts.size()); }
  [[nodiscard]] std::vector<Route> routes() const;

  Path& path_to(RemoteRegion& region);
  // The best link that is not down, connected if need be. Throws if there is none.
  Link& choose(RemoteRegion& region);
  [[nodiscard]] static std::size_t choices(const RemoteRegion& region);
  // False once it is clear that the region's bytes have to be read.
  [[nodiscard]] static bool may_map(const RemoteRegion& region);
  // The link has delivered. If that is a change of plane after a failure, a warning says so.
  void confirm(const RemoteRegion& region, const Link& link);

  // Takes the link down. Its pending reads will complete soon.
  static void take_down(Link& link, SkipReason refusal);
  // The same for all of a plane's links. Closing it is the only way to stop reads that hang.
  void take_down(ConfiguredPlane& slot, const SkipReason& refusal, bool close);
  // Throws if the writer rank is certainly dead.
  void require_alive(const Path& path) const;

  // The writer has dropped the region.
  static void forget(const RemoteRegion& region);

 private:
  void require_common_plane() const;
  void connect(Link& link);
  [[noreturn]] void give_up(const RemoteRegion& region) const;

  const Settings& settings_;
  PlaneIdentity identity_;
  control::Record roster_;
  const Log& log_;
  std::vector<ConfiguredPlane> slots_;
  std::map<int, Path> paths_;
  control::LivenessProbe liveness_;
};

// "writer rank 3 on node7".
std::string describe(const Path& path);

}  // namespace sluice::stream
