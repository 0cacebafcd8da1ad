#include "stream/transport/planes.hpp"

#include <algorithm>
#include <sluice/installation.hpp>

#include "base/spelling.hpp"
#include "control/rendezvous/tcp_endpoint.hpp"
#include "runtime/failure.hpp"

namespace sluice::stream {
namespace {

host::SearchPath search_path() {
  const std::vector<std::string> folders = plugin_path();
  return {folders.begin(), folders.end()};
}

host::Plugin load_if_allowed(const std::string& name, const plugin::Config& config) {
  host::Plugin plugin = host::load_plane(name, search_path());
  if (config.encryption == SLUICE_ENCRYPTION_REQUIRED &&
      (plugin.table.traits & SLUICE_TRAIT_CONFIDENTIAL) == 0)
    throw plugin::Failure(SLUICE_UNAVAILABLE, "it cannot encrypt, and Encryption=required");
  if (!config.proxy.empty() && plugin.table.tcp_endpoints == nullptr)
    throw plugin::Failure(SLUICE_UNAVAILABLE, "it cannot go through a Proxy");
  return plugin;
}

}  // namespace

std::vector<std::string> installed_planes() { return host::installed_planes(search_path()); }

std::optional<host::Plugin> installed_plane(const std::string& name) try {
  return host::load_plane(name, search_path());
} catch (const plugin::Failure&) {
  return std::nullopt;
}

void check_plane_names(const Settings& settings, std::span<const std::string> installed,
                       const Log& log) {
  std::vector<std::string> known = Settings().transports;
  for (const std::string& name : installed)
    if (std::ranges::count(known, name) == 0) known.push_back(name);
  const std::vector<std::string_view> names(known.begin(), known.end());

  for (const std::string& name : settings.transports) {
    if (std::ranges::count(known, name) > 0) continue;
    // Hosts may differ in their plugins, so a name that is no slip of the hand is only passed over.
    if (settings.transports.size() == 1 || resembles(name, nearest(name, names)))
      fail(ErrorCode::invalid_option,
           "DataTransport: there is no plane '{}': did you mean {}? The planes are {}", name,
           nearest(name, names), listed(known));
    log(Log::warning, "DataTransport: no plane '{}' is installed here; the planes are {}", name,
        listed(known));
  }
  for (const auto& [name, options] : settings.plane_options)
    if (std::ranges::count(known, name) + std::ranges::count(settings.transports, name) == 0)
      fail(ErrorCode::invalid_option,
           "the option {}.{} is for no plane: did you mean {}? The planes are {}", name,
           options.front().first, nearest(name, names), listed(known));
}

std::vector<ConfiguredPlane> configured_planes(const Settings& settings) {
  std::vector<ConfiguredPlane> planes;
  planes.reserve(settings.transports.size());
  for (const std::string& name : settings.transports) planes.push_back({name});
  return planes;
}

void open_plane(ConfiguredPlane& plane, const Settings& settings, const PlaneIdentity& identity,
                const Log& log) {
  if (plane.context || plane.skipped) return;
  std::vector<plugin::Config> configs = plane_configs(settings, plane.name);
  for (plugin::Config& config : configs) try {
      config.role = identity.role;
      config.host_rank = identity.host_rank;
      config.host_ranks = identity.host_ranks;
      config.secret = identity.secret;
      if (identity.role == SLUICE_ROLE_READER) config.proxy = settings.proxy;
      config.log = [&log, name = plane.name](int level, const std::string& text) {
        log(static_cast<Log::Level>(std::clamp<int>(level, Log::warning, Log::debug)), "{}: {}",
            name, text);
      };
      plane.context = std::make_unique<host::Plane>(load_if_allowed(plane.name, config), config);
      return;
    } catch (const plugin::Failure& failure) {
      if (&config != &configs.back()) {
        log(Log::info, "the {} plane passes over FABRIC_PROVIDER or FABRIC_IFACE: {}", plane.name,
            failure.what());
      } else if (failure.status() == SLUICE_INVALID) {
        fail(ErrorCode::invalid_option, "the {} plane: {}", plane.name, failure.what());
      } else {
        plane.skipped = SkipReason::from(failure);
        log(Log::info, "the {} plane is not in use: {}", plane.name, failure.what());
      }
    }
}

void require_a_plane(std::span<const ConfiguredPlane> planes, const Settings& settings) {
  if (std::ranges::all_of(planes,
                          [](const ConfiguredPlane& plane) { return plane.skipped.has_value(); })) {
    std::vector<std::string> reasons;
    ErrorCode code = ErrorCode::no_route;
    for (const ConfiguredPlane& plane : planes) {
      reasons.push_back(fmt::format("{}: {}", plane.name, plane.skipped->text));
      if (plane.skipped->status == SLUICE_EXHAUSTED) code = ErrorCode::resource_exhausted;
    }
    fail(code, "no plane of DataTransport works here ({}); run `sluice probe`",
         listed(reasons, "; "));
  }
  // Planes that know no fabric domains take a strange name for another plane's.
  const bool fabric_is_open = std::ranges::any_of(planes, [](const ConfiguredPlane& plane) {
    return plane.context && !plane.context->has(SLUICE_TRAIT_NO_FABRIC);
  });
  const bool fabric_failed = std::ranges::any_of(planes, [](const ConfiguredPlane& plane) {
    return plane.skipped && plane.skipped->is_failure();
  });
  if (!fabric_is_open && !fabric_failed)
    control::require_interface("DataInterface", settings.data_interface);
}

}  // namespace sluice::stream
