// Opening the planes that the settings allow, for either side.
#pragma once

#include <map>

#include "plugin_api/host/plane.hpp"
#include "runtime/log.hpp"
#include "stream/options/settings.hpp"

namespace sluice::stream {

// Why a plane is not used.
struct SkipReason {
  sluice_status status = SLUICE_UNAVAILABLE;
  std::string text;

  static SkipReason from(const plugin::Failure& failure) {
    return {failure.status(), failure.what()};
  }
  // As against a plane that simply does not apply.
  [[nodiscard]] bool is_failure() const { return status != SLUICE_UNAVAILABLE; }
};

// One entry of DataTransport.
struct ConfiguredPlane {
  std::string name;
  std::unique_ptr<host::Plane> context{};
  std::optional<SkipReason> skipped{};  // with no context either, it has not been tried
  bool fell_silent = false;             // a link of it timed out, and none has answered since
  std::size_t connections = 0;          // for reads
  std::map<const std::byte*, host::Plane::Region> destinations{};  // null where it has declined
};

// What a plane learns about the stream and this rank.
struct PlaneIdentity {
  std::uint32_t role;
  std::uint32_t host_rank;
  plugin::Secret secret;
  std::uint32_t host_ranks = 0;
};

std::vector<std::string> installed_planes();
// Empty if it does not load here.
std::optional<host::Plugin> installed_plane(const std::string& name);

// Throws invalid_option for a plane's name that is misspelt.
void check_plane_names(const Settings& settings, std::span<const std::string> installed,
                       const Log& log);

// Untried.
std::vector<ConfiguredPlane> configured_planes(const Settings& settings);

// Gives an untried plane its context, or a reason to be skipped. Throws invalid_option if the plane
// blames an option.
void open_plane(ConfiguredPlane& plane, const Settings& settings, const PlaneIdentity& identity,
                const Log& log);

// Throws if every plane is skipped, or if none can make sense of DataInterface.
void require_a_plane(std::span<const ConfiguredPlane> planes, const Settings& settings);

}  // namespace sluice::stream
