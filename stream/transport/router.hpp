// How a reader rank reaches the writer's ranks: for each, the first plane that works. Nothing is
// opened or connected until it is needed.
#pragma once

#include "control/protocol/catalog.hpp"
#include "stream/transport/liveness.hpp"
#include "stream/transport/rank_routes.hpp"

namespace sluice::stream {

class Router {
 public:
  // Throws if it is clear already that this rank has no plane in common with the writer.
  Router(std::vector<ConfiguredPlane> planes, const Settings& settings,
         const PlaneIdentity& identity, control::RecordPtr roster, const Log& log);
  Router(const Router&) = delete;
  Router& operator=(const Router&) = delete;

  [[nodiscard]] std::size_t writer_ranks() const { return roster_->parts.size(); }
  // Those that have been needed.
  [[nodiscard]] std::vector<Route> routes() const;
  RankRoutes& routes_to(int rank);

  // Whether a writer rank shares this one's host and its network.
  bool is_local(int rank);
  bool all_are_local();

  // The best link to a region, with its plane open; or null.
  PlaneLink* choose(RankRoutes& routes, const wire::Region& region);
  // The addresses of a writer rank's desk.
  [[nodiscard]] std::vector<control::TcpEndpoint> desk_of(const wire::Rank& writer) const;
  [[nodiscard]] const plugin::Secret& secret() const { return identity_.secret; }
  // Throws if the writer rank is certainly dead. True if it can be reached.
  bool require_alive(const RankRoutes& routes) const;
  // Whether a writer rank could be reached in that way when the stream was opened.
  [[nodiscard]] bool can_knock() const { return !liveness_.is_unusable(); }
  [[nodiscard]] bool has_proxy() const { return !settings_.proxy.empty(); }
  // Reads will often land in this memory. The planes that are open may keep it registered, until it
  // is forgotten.
  void note_destination(std::span<std::byte> memory);
  void forget_destination(const std::byte* memory) noexcept;

  // Of all ranks.
  void hang_up_idle_links(ConfiguredPlane& plane);

  // Takes all of a plane's links out of use for good.
  void rule_out(ConfiguredPlane& plane, const SkipReason& reason);
  // The only way to stop reads that hang. The plane has been ruled out, and its mappings go too.
  void close(ConfiguredPlane& plane);

 private:
  void require_common_plane() const;
  [[nodiscard]] DeskRequest ask(const wire::Rank& writer, std::string_view plane) const;

  std::vector<ConfiguredPlane> planes_;
  const Settings& settings_;
  PlaneIdentity identity_;
  control::RecordPtr roster_;
  const Log& log_;
  PlaneLink::Ask ask_ = std::bind_front(&Router::ask, this);
  std::map<int, RankRoutes> ranks_;
  LivenessProbe liveness_;
  std::string host_;
  std::vector<std::string> addresses_;
  std::vector<std::optional<bool>> is_local_;  // by rank
};

}  // namespace sluice::stream
