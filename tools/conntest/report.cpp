#include "tools/conntest/report.hpp"

#include <map>

namespace sluice::tools::conntest {
namespace {

// When both sides of `self` fail, one of them has usually only noticed the other's failure.
bool is_consequence(const StageFailure& failure) {
  return failure.code == ErrorCode::interrupted ||
         (failure.side == Side::writer &&
          (failure.code == ErrorCode::timeout || failure.code == ErrorCode::peer_lost));
}

std::optional<StageFailure> root_cause(const std::vector<Outcome>& outcomes) {
  const auto precedence = [](const StageFailure& failure) {
    return std::tuple(is_consequence(failure), failure.side, failure.stage);
  };
  std::optional<StageFailure> cause;
  for (const Outcome& outcome : outcomes)
    if (outcome.failure && (!cause || precedence(*outcome.failure) < precedence(*cause)))
      cause = outcome.failure;
  return cause;
}

PlaneUse& use_of(std::vector<PlaneUse>& planes, const std::string& name) {
  const auto found = std::ranges::find(planes, name, &PlaneUse::name);
  return found != planes.end() ? *found : planes.emplace_back(PlaneUse{name});
}

std::vector<PlaneUse> plane_uses(const std::vector<PairRoute>& routes,
                                 const std::vector<std::string>& allowed) {
  std::vector<PlaneUse> planes;
  for (const std::string& name : allowed) use_of(planes, name);
  for (const PairRoute& pair : routes) {
    if (!pair.route.plane.empty()) ++use_of(planes, pair.route.plane).routes;
    for (const auto& [name, reason] : pair.route.passed_over)
      if (PlaneUse& use = use_of(planes, name); use.reason.empty()) use.reason = reason;
  }
  return planes;
}

std::vector<SizeTiming> size_timings(const std::vector<Outcome>& outcomes) {
  std::map<std::pair<std::string, std::uint64_t>, std::vector<double>> times;
  for (const Outcome& outcome : outcomes)
    for (const ReadTime& time : outcome.read_times)
      times[{time.plane, time.bytes}].push_back(time.seconds);
  std::vector<SizeTiming> timings;
  timings.reserve(times.size());
  for (const auto& [key, seconds] : times)
    timings.push_back({key.first, key.second, median(seconds), std::ranges::max(seconds)});
  return timings;
}

}  // namespace

Report::Report(Side reporter, const std::vector<Outcome>& outcomes, int reader_count,
               const std::vector<std::string>& allowed_planes)
    : side(reporter),
      reader_ranks(reader_count),
      writer(outcomes.front().writer),
      failure(root_cause(outcomes)),
      timings(size_timings(outcomes)),
      step_seconds(outcomes.front().step_seconds) {
  for (int rank = 0; rank < reader_ranks; ++rank)
    for (const Route& route : outcomes.at(rank).routes) routes.push_back({rank, route});
  if (side == Side::reader) planes = plane_uses(routes, allowed_planes);
}

}  // namespace sluice::tools::conntest
