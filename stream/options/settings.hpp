// The options of docs/options.md, parsed and checked.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <sluice/options.hpp>
#include <sluice/plugin_types.hpp>
#include <span>

#include "base/port_range.hpp"
#include "control/queue/queue_policy.hpp"

namespace sluice::stream {

struct Settings {
  using Seconds = std::chrono::duration<double>;  // negative is for ever

  std::vector<std::string> transports{"shm", "rdma", "sockets"};
  // Loading these is slow, and they open memory to a whole fabric. So unless one is a writer's
  // first choice, it waits for a reader to ask.
  std::vector<std::string> planes_on_demand{"rdma"};
  std::string fabric_provider;
  std::string data_interface;
  // FABRIC_PROVIDER and FABRIC_IFACE, where no option overrides them.
  std::string hinted_provider;
  std::string hinted_interface;
  std::string network_interface;
  std::string control_interface;
  bool control_ring = true;
  base::PortRange ports;
  std::string proxy;  // HOST:PORT
  std::uint32_t encryption = SLUICE_ENCRYPTION_AUTO;
  std::uint32_t compression = SLUICE_COMPRESSION_AUTO;
  std::map<std::string, plugin::OptionList, std::less<>> plane_options;

  Seconds open_timeout{60};
  Seconds peer_timeout{30};
  Seconds close_timeout{-1};
  std::uint64_t rendezvous_readers = 1;
  bool contact_on_screen = false;
  std::string contact;
  mode_t contact_mode = 0600;
  int verbosity = 0;

  control::QueuePolicy queue;
  bool automatic_memory_limit = false;
  std::string spill_directory;               // empty is beside the contact file
  std::optional<std::uint64_t> spill_limit;  // empty is auto
  Seconds reconnect_timeout{0};
  bool latest_only = false;
  // Empty is auto.
  std::optional<bool> read_ahead;
  std::optional<std::uint64_t> read_ahead_memory_limit;  // 0 is none

  // Whether the user has said something about the planes, and should hear at once if it is wrong.
  [[nodiscard]] bool directs_planes() const {
    return transports.size() == 1 || !data_interface.empty() || !fabric_provider.empty() ||
           !plane_options.empty() || !proxy.empty();
  }
};

// Applies FABRIC_PROVIDER and FABRIC_IFACE, then `options`, then SLUICE_OPTIONS. Throws
// invalid_option. A plane that is installed goes before an alias of the same name, such as tcp.
Settings parse_settings(const Options& options, std::span<const std::string> installed_planes = {});

// All but the role, the host rank, the secret and the log.
plugin::Config plane_config(const Settings& settings, std::string_view plane);
// That, and then the same with fewer of the environment's hints. They are set for a whole site, so
// a host where a plane cannot follow them passes them over.
std::vector<plugin::Config> plane_configs(const Settings& settings, std::string_view plane);

std::vector<std::string_view> known_options();

}  // namespace sluice::stream
