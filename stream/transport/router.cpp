#include "stream/transport/router.hpp"

#include "base/network.hpp"

namespace sluice::stream {
namespace {

const wire::Rank& as_rank(const control::RecordPtr& record) {
  return wire::trusted<wire::Rank>(record->body);
}

std::vector<control::TcpEndpoint> liveness_port_of(const wire::Rank& writer) {
  std::vector<control::TcpEndpoint> port;
  for (const flatbuffers::String* url : *writer.liveness_port())
    port.push_back(control::TcpEndpoint::from_url(wire::text(url)));
  return port;
}

// A rank on another host if there is one, since only that shows what the network lets through.
const wire::Rank& witness_among(const control::Record& roster) {
  const std::string here = host_name();
  for (const control::RecordPtr& record : roster.parts)
    if (wire::text(as_rank(record).host()) != here) return as_rank(record);
  return as_rank(roster.parts.front());
}

}  // namespace

Router::Router(std::vector<ConfiguredPlane> planes, const Settings& settings,
               const PlaneIdentity& identity, control::RecordPtr roster, const Log& log)
    : planes_(std::move(planes)),
      settings_(settings),
      identity_(identity),
      roster_(std::move(roster)),
      log_(log),
      host_(host_name()),
      addresses_(control::own_addresses()),
      is_local_(roster_->parts.size()) {
  wire::require(!roster_->parts.empty(), "a job of no ranks");
  for (const control::RecordPtr& rank : roster_->parts) wire::verified<wire::Rank>(rank->body);
  if (planes_.empty()) return;  // A recording needs none.
  // Loading a fabric library is slow, and a reader on the writer's host never needs it.
  if (planes_.size() == 1 || settings.directs_planes()) {
    for (ConfiguredPlane& plane : planes_) open_plane(plane, settings, identity, log);
    require_a_plane(planes_, settings);
  }
  require_common_plane();
  // Beyond a proxy, the writer's addresses mean nothing here.
  if (!settings.proxy.empty()) return;
  liveness_ = LivenessProbe(liveness_port_of(witness_among(*roster_)));
  if (liveness_.is_unusable())
    log(Log::info,
        "the writer's liveness port does not answer, so a writer rank's death may take "
        "PeerTimeoutSecs to show");
}

std::vector<Route> Router::routes() const {
  std::vector<Route> routes;
  for (const auto& [rank, each] : ranks_) routes.push_back(each.route());
  return routes;
}

RankRoutes& Router::routes_to(int rank) {
  return ranks_.try_emplace(rank, rank, as_rank(roster_->parts.at(rank)), planes_, ask_, log_)
      .first->second;
}

bool Router::is_local(int rank) {
  std::optional<bool>& known = is_local_.at(rank);
  if (known) return *known;
  const wire::Rank& writer = as_rank(roster_->parts[rank]);
  const auto is_own = [this](const control::TcpEndpoint& endpoint) {
    return contains(addresses_, endpoint.address);
  };
  return *(known = settings_.proxy.empty() && wire::text(writer.host()) == host_ &&
                   std::ranges::all_of(liveness_port_of(writer), is_own));
}

bool Router::all_are_local() {
  for (std::size_t rank = 0; rank < writer_ranks(); ++rank)
    if (!is_local(static_cast<int>(rank))) return false;
  return true;
}

PlaneLink* Router::choose(RankRoutes& routes, const wire::Region& region) {
  while (PlaneLink* link = routes.first_choice(region)) {
    ConfiguredPlane& plane = link->plane();
    open_plane(plane, settings_, identity_, log_);
    if (!plane.skipped) return link;
    link->rule_out(*plane.skipped);
  }
  return nullptr;
}

bool Router::require_alive(const RankRoutes& routes) const {
  const Liveness liveness = liveness_.knock(liveness_port_of(routes.writer()));
  if (liveness == Liveness::dead)
    fail(ErrorCode::peer_lost, "lost {}: its process, or its stream, is gone; see the writer's log",
         routes.name());
  return liveness == Liveness::alive;
}

void Router::note_destination(std::span<std::byte> memory) {
  for (ConfiguredPlane& plane : planes_)
    if (plane.context && !plane.skipped && !plane.destinations.contains(memory.data()))
      plane.destinations.emplace(memory.data(), plane.context->register_destination(memory));
}

void Router::forget_destination(const std::byte* memory) noexcept {
  for (ConfiguredPlane& plane : planes_) plane.destinations.erase(memory);
}

void Router::hang_up_idle_links(ConfiguredPlane& plane) {
  for (auto& [rank, routes] : ranks_)
    if (PlaneLink& link = routes.links()[&plane - planes_.data()]; link.load.reads == 0)
      link.hang_up();
}

void Router::rule_out(ConfiguredPlane& plane, const SkipReason& reason) {
  plane.skipped = reason;
  for (auto& [rank, routes] : ranks_) routes.links()[&plane - planes_.data()].rule_out(reason);
}

void Router::close(ConfiguredPlane& plane) {
  for (auto& [rank, routes] : ranks_) routes.links()[&plane - planes_.data()].drop_mappings();
  plane.destinations.clear();
  plane.context.reset();
}

// Only on the networks that are known to work, if there are any: it may be asking a hundred ranks.
std::vector<control::TcpEndpoint> Router::desk_of(const wire::Rank& writer) const {
  std::vector<control::TcpEndpoint> port = liveness_port_of(writer);
  if (const auto known = liveness_.reachable(port); !known.empty()) port = known;
  return port;
}

DeskRequest Router::ask(const wire::Rank& writer, std::string_view plane) const {
  wire::Builder builder;
  const auto question = wire::CreateQuestion(builder, builder.CreateString(plane));
  return {desk_of(writer), wire::finish(builder, question), identity_.secret};
}

void Router::require_common_plane() const {
  const auto shares_a_plane = [this](const control::RecordPtr& rank) {
    return std::ranges::any_of(planes_, [&](const ConfiguredPlane& plane) {
      return !plane.skipped && granted(*as_rank(rank).planes(), plane.name) != nullptr;
    });
  };
  if (std::ranges::any_of(roster_->parts, shares_a_plane)) return;
  std::vector<std::string> ours;
  for (const ConfiguredPlane& plane : planes_)
    ours.push_back(plane.skipped ? fmt::format("not {} ({})", plane.name, plane.skipped->text)
                                 : plane.name);
  fail(ErrorCode::no_route,
       "no plane in common: the writer has {}, and this reader has {}; give both the same "
       "DataTransport, or run `sluice probe` on each",
       planes_of(as_rank(roster_->parts.front())), listed(ours));
}

}  // namespace sluice::stream
