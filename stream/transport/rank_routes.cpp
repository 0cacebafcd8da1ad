#include "stream/transport/rank_routes.hpp"

namespace sluice::stream {

std::string planes_of(const wire::Rank& writer) {
  std::vector<std::string> planes;
  for (const wire::Access* access : *writer.planes())
    planes.push_back(access->refusal() == nullptr
                         ? access->plane()->str()
                         : fmt::format("not {} ({})", wire::text(access->plane()),
                                       wire::text(access->refusal())));
  return listed(planes);
}

RankRoutes::RankRoutes(int rank, const wire::Rank& writer, std::span<ConfiguredPlane> planes,
                       const PlaneLink::Ask& ask, const Log& log)
    : writer_(writer), log_(log), route_{.writer_rank = rank} {
  links_.reserve(planes.size());
  for (ConfiguredPlane& plane : planes) links_.emplace_back(plane, writer, ask);
}

std::string RankRoutes::name() const {
  return fmt::format("writer rank {} on {}", route_.writer_rank, wire::text(writer_.host()));
}

Route RankRoutes::route() const {
  Route route = route_;
  // A plane's account of a connection changes as it goes.
  if (std::string detail = in_use_ != nullptr ? in_use_->detail() : ""; !detail.empty())
    route.detail = std::move(detail);
  return route;
}

PlaneLink* RankRoutes::first_choice(const wire::Region& region) {
  for (PlaneLink& link : links_)
    if (link.is_choice_for(region)) return &link;
  return nullptr;
}

std::size_t RankRoutes::choices(const wire::Region& region) const {
  return std::ranges::count_if(links_,
                               [&](const PlaneLink& link) { return link.is_choice_for(region); });
}

PlaneLink* RankRoutes::due_for_retry(const PlaneLink& in_use, Clock::time_point now) {
  for (PlaneLink* link = links_.data(); link != &in_use; ++link)
    if (link->health().retry_is_due(now)) return link;
  return nullptr;
}

PlaneLink* RankRoutes::worth_redialling(const wire::Region& region, bool is_outage) {
  PlaneLink* best = nullptr;
  for (PlaneLink& link : links_) {
    const sluice_status failure = link.last_failure().status;
    if (!link.health().may_recover() || failure == SLUICE_EXHAUSTED || !link.is_offered(region))
      continue;
    const bool is_proven = best != nullptr && best->health().was_up();
    // Of those that an outage has silenced, the last resort is the quickest to notice its end.
    if (is_outage ? !is_proven || failure == SLUICE_CANCELED : !is_proven && link.health().was_up())
      best = &link;
  }
  return best;
}

void RankRoutes::note_progress(PlaneLink& link, Seconds now) {
  last_progress_ = now;
  link.note_event(now);
  link.plane().fell_silent = false;
}

void RankRoutes::confirm(const wire::Region& region, const PlaneLink& link) {
  if (std::exchange(in_use_, &link) == &link) return;
  route_.plane = link.plane().name;
  route_.detail = link.detail();
  route_.passed_over.clear();
  std::vector<std::string> failures;
  for (PlaneLink* earlier = links_.data(); earlier != &link; ++earlier) {
    const SkipReason reason = earlier->reason_to_skip(region);
    route_.passed_over.emplace_back(earlier->plane().name, reason.text);
    // The rank answers, so the silence was the plane's.
    earlier->plane().fell_silent |= reason.status == SLUICE_CANCELED;
    if ((reason.is_failure() || earlier->health().was_up()) && earlier->may_warn())
      failures.push_back(fmt::format("{} failed: {}", earlier->plane().name, reason.text));
  }
  if (failures.empty())
    log_(Log::info, "reading from {} over {}: {}", name(), route_.plane, route_.detail);
  else
    log_(Log::warning, "reading from {} over {}, because {}", name(), route_.plane,
         listed(failures, "; "));
}

void RankRoutes::confirm_rail(PlaneLink& link) const {
  if (link.rails().untold_failure.empty()) return;
  log_(Log::warning, "reading from {} over the other rails of {}, because one failed: {}", name(),
       link.plane().name, std::exchange(link.rails().untold_failure, {}));
}

Error RankRoutes::give_up(const wire::Region& region) {
  in_use_ = nullptr;
  route_ = {.writer_rank = route_.writer_rank, .bytes = route_.bytes};
  std::vector<std::string> reasons;
  bool lost = false;
  bool exhausted = false;
  for (const PlaneLink& link : links_) {
    const SkipReason reason = link.reason_to_skip(region);
    route_.passed_over.emplace_back(link.plane().name, reason.text);
    reasons.push_back(fmt::format("{}: {}", link.plane().name, reason.text));
    lost |= link.health().was_up() || reason.status == SLUICE_CANCELED;
    exhausted |= reason.status == SLUICE_EXHAUSTED;
  }
  const std::string why = listed(reasons, "; ");
  if (exhausted)
    return {ErrorCode::resource_exhausted, fmt::format("cannot read from {} ({})", name(), why)};
  if (lost)
    return {ErrorCode::peer_lost,
            fmt::format("lost {} ({}); see the writer's log, and check the network", name(), why)};
  return {ErrorCode::no_route,
          fmt::format("no plane reaches {} ({}); that rank has {}; try `sluice conntest`", name(),
                      why, planes_of(writer_))};
}

}  // namespace sluice::stream
