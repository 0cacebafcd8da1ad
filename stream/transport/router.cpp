#include "stream/transport/router.hpp"

#include <algorithm>

namespace sluice::stream {
namespace {

using Accesses = wire::Vector<wire::Offset<wire::Access>>;

const wire::Access* access_by(const Accesses& planes, std::string_view name) {
  for (const wire::Access* access : planes)
    if (wire::text(access->plane()) == name) return access;
  return nullptr;
}

bool grants(const wire::Access* access) {
  return access != nullptr && access->refusal() == nullptr;
}

SkipReason writers_refusal(const wire::Access* access, const char* if_absent) {
  if (access == nullptr) return {SLUICE_UNAVAILABLE, if_absent};
  return {access->failed() ? SLUICE_FAILED : SLUICE_UNAVAILABLE,
          fmt::format("on the writer: {}", wire::text(access->refusal()))};
}

// Why the region is not read over this link.
SkipReason refusal_of(const RemoteRegion& region, const Link& link) {
  if (link.state == Link::State::down) return link.refusal;
  return writers_refusal(access_by(*region.description->planes(), link.slot->name),
                         "the writer's memory is not registered with it");
}

bool is_choice(const RemoteRegion& region, const Link& link) {
  return link.state != Link::State::down && region.key(link);
}

std::string planes_of(const wire::Rank& writer) {
  std::vector<std::string> planes;
  for (const wire::Access* access : *writer.planes())
    planes.push_back(grants(access) ? access->plane()->str()
                                    : fmt::format("not {} ({})", wire::text(access->plane()),
                                                  wire::text(access->refusal())));
  return listed(planes);
}

std::vector<control::TcpEndpoint> liveness_port_of(const wire::Rank& writer) {
  std::vector<control::TcpEndpoint> liveness_port;
  for (const flatbuffers::String* url : *writer.liveness_port())
    liveness_port.push_back(control::TcpEndpoint::from_url(wire::text(url)));
  return liveness_port;
}

// A rank on another host if there is one, since only that shows what the network lets through.
const wire::Rank& witness_among(const control::Record& roster) {
  const std::string here = control::host_name();
  for (const control::RecordPtr& record : roster.parts)
    if (const auto& rank = wire::trusted<wire::Rank>(record->body); wire::text(rank.host()) != here)
      return rank;
  return wire::trusted<wire::Rank>(roster.parts.front()->body);
}

std::string detail_of(const Link& link) {
  const host::Plane::Peer& peer = link.mapper ? link.mapper : link.peer;
  if (!peer) return {};
  for (const plugin::Finding& finding : link.plane().describe(peer.get()))
    if (finding.verdict == SLUICE_FINDING_CHOSEN)
      return finding.subject + (finding.detail.empty() ? "" : ", " + finding.detail);
  return {};
}

}  // namespace

std::optional<ByteView> RemoteRegion::key(const Link& link) const {
  const wire::Access* access = access_by(*description->planes(), link.slot->name);
  return grants(access) ? std::optional(wire::bytes(access->key())) : std::nullopt;
}

Router::Router(const Settings& settings, const PlaneIdentity& identity, control::Record roster,
               const Log& log)
    : settings_(settings),
      identity_(identity),
      roster_(std::move(roster)),
      log_(log),
      slots_(configured_planes(settings)) {
  wire::require(!roster_.parts.empty(), "a job of no ranks");
  for (const control::RecordPtr& rank : roster_.parts) wire::verified<wire::Rank>(rank->body);
  // Loading a fabric library is slow, and a reader on the writer's host never needs it. But a user
  // who has said something about the planes should hear at once if it is wrong.
  const bool directed = slots_.size() == 1 || !settings.data_interface.empty() ||
                        !settings.fabric_provider.empty() || !settings.plane_options.empty();
  if (directed) {
    for (ConfiguredPlane& slot : slots_) open_plane(slot, settings, identity, log);
    require_a_plane(slots_, settings);
  }
  require_common_plane();
  liveness_ = control::LivenessProbe(liveness_port_of(witness_among(roster_)));
  if (liveness_.is_unusable())
    log(Log::info,
        "the writer's liveness port does not answer, so a writer rank's death may take "
        "PeerTimeoutSecs to show");
}

std::vector<Route> Router::routes() const {
  std::vector<Route> routes;
  for (const auto& [rank, path] : paths_) routes.push_back(path.route);
  return routes;
}

Path& Router::path_to(RemoteRegion& region) {
  if (region.path != nullptr) return *region.path;
  const auto rank = static_cast<int>(region.description->rank());
  const auto& writer = wire::trusted<wire::Rank>(roster_.parts.at(rank)->body);
  const auto [entry, is_new] = paths_.try_emplace(rank, Path{rank, &writer});
  Path& path = entry->second;
  path.route.writer_rank = rank;
  for (std::size_t i = 0; is_new && i < slots_.size(); ++i) {
    Link& link =
        path.links.emplace_back(Link{&slots_[i], access_by(*writer.planes(), slots_[i].name)});
    if (!grants(link.offer))
      take_down(link, writers_refusal(link.offer, "it is not in the writer's DataTransport"));
  }
  return *(region.path = &path);
}

Link& Router::choose(RemoteRegion& region) {
  for (Link& link : path_to(region).links) {
    if (link.state == Link::State::untried && region.key(link)) connect(link);
    if (is_choice(region, link)) return link;
  }
  give_up(region);
}

std::size_t Router::choices(const RemoteRegion& region) {
  return std::ranges::count_if(region.path->links,
                               [&](const Link& link) { return is_choice(region, link); });
}

bool Router::may_map(const RemoteRegion& region) {
  for (const Link& link : region.path->links)
    if (is_choice(region, link))
      return !region.unmappable && (link.state != Link::State::up || link.mapper);
  return false;
}

void Router::confirm(const RemoteRegion& region, const Link& link) {
  Path& path = *region.path;
  if (std::exchange(path.in_use, &link) == &link) return;
  path.route.plane = link.slot->name;
  path.route.detail = detail_of(link);
  path.route.passed_over.clear();
  std::vector<std::string> failures;
  for (Link* earlier = path.links.data(); earlier != &link; ++earlier) {
    const SkipReason refusal = refusal_of(region, *earlier);
    path.route.passed_over.emplace_back(earlier->slot->name, refusal.text);
    // The rank answers, so the silence was the plane's.
    earlier->slot->fell_silent |= refusal.status == SLUICE_CANCELED;
    if ((refusal.is_failure() || earlier->was_up) && !std::exchange(earlier->warned, true))
      failures.push_back(fmt::format("{} failed: {}", earlier->slot->name, refusal.text));
  }
  if (failures.empty())
    log_(Log::info, "reading from {} over {}: {}", describe(path), path.route.plane,
         path.route.detail);
  else
    log_(Log::warning, "reading from {} over {}, because {}", describe(path), path.route.plane,
         listed(failures, "; "));
}

void Router::take_down(Link& link, SkipReason refusal) {
  if (std::exchange(link.state, Link::State::down) != Link::State::down)
    link.refusal = std::move(refusal);
  link.peer.reset();
}

void Router::take_down(ConfiguredPlane& slot, const SkipReason& refusal, bool close) {
  slot.refusal = refusal;
  for (auto& [rank, path] : paths_)
    for (Link& link : path.links) {
      if (link.slot != &slot) continue;
      take_down(link, refusal);
      if (close) link.mapper.reset();
    }
  if (close) slot.plane.reset();
}

void Router::require_alive(const Path& path) const {
  if (liveness_.is_dead(liveness_port_of(*path.writer)))
    fail(ErrorCode::peer_lost, "lost {}: its process, or its stream, is gone; see the writer's log",
         describe(path));
}

void Router::forget(const RemoteRegion& region) {
  if (region.path == nullptr) return;
  for (const Link& link : region.path->links)
    for (const host::Plane::Peer* peer : {&link.peer, &link.mapper})
      if (const auto key = region.key(link); key && *peer && !link.slot->refusal)
        link.plane().forget(*peer, *key);
}

void Router::require_common_plane() const {
  const auto shares_a_plane = [this](const control::RecordPtr& rank) {
    return std::ranges::any_of(slots_, [&](const ConfiguredPlane& slot) {
      return !slot.refusal &&
             grants(access_by(*wire::trusted<wire::Rank>(rank->body).planes(), slot.name));
    });
  };
  if (std::ranges::any_of(roster_.parts, shares_a_plane)) return;
  std::vector<std::string> ours;
  for (const ConfiguredPlane& slot : slots_)
    ours.push_back(slot.refusal ? fmt::format("not {} ({})", slot.name, slot.refusal->text)
                                : slot.name);
  fail(ErrorCode::no_route,
       "no plane in common: the writer has {}, and this reader has {}; give both the same "
       "DataTransport, or run `sluice probe` on each",
       planes_of(wire::trusted<wire::Rank>(roster_.parts.front()->body)), listed(ours));
}

void Router::connect(Link& link) {
  ConfiguredPlane& slot = *link.slot;
  if (!slot.plane && !slot.refusal) open_plane(slot, settings_, identity_, log_);
  if (slot.refusal) return take_down(link, *slot.refusal);
  try {
    link.connect();
    link.state = Link::State::connected;
  } catch (const plugin::Failure& failure) {
    take_down(link, SkipReason::from(failure));
  }
}

void Router::give_up(const RemoteRegion& region) const {
  Path& path = *region.path;
  path.route.plane.clear();
  path.route.detail.clear();
  path.route.passed_over.clear();
  std::vector<std::string> reasons;
  bool lost = false;
  bool exhausted = false;
  for (const Link& link : path.links) {
    const SkipReason refusal = refusal_of(region, link);
    path.route.passed_over.emplace_back(link.slot->name, refusal.text);
    reasons.push_back(fmt::format("{}: {}", link.slot->name, refusal.text));
    lost |= link.was_up || refusal.status == SLUICE_CANCELED;
    exhausted |= refusal.status == SLUICE_EXHAUSTED;
  }
  if (exhausted)
    fail(ErrorCode::resource_exhausted, "cannot read from {} ({})", describe(path),
         listed(reasons, "; "));
  require_alive(path);
  if (lost)
    fail(ErrorCode::peer_lost, "lost {} ({}); see the writer's log, and check the network",
         describe(path), listed(reasons, "; "));
  fail(ErrorCode::no_route, "no plane reaches {} ({}); that rank has {}; try `sluice conntest`",
       describe(path), listed(reasons, "; "), planes_of(*path.writer));
}

std::string describe(const Path& path) {
  return fmt::format("writer rank {} on {}", path.rank, wire::text(path.writer->host()));
}

}  // namespace sluice::stream
