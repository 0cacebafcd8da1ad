// The options of docs/options.md, parsed and checked.
#pragma once

#include <sys/types.h>

#include <map>
#include <sluice/options.hpp>
#include <sluice/plugin_types.hpp>

#include "control/ledger.hpp"

namespace sluice::stream {

struct Settings {
  using Seconds = std::chrono::duration<double>;  // negative is for ever

  std::vector<std::string> transports{"shm", "rdma", "sockets"};
  std::string fabric_provider;
  std::string data_interface;
  std::string network_interface;
  std::string control_interface;
  bool control_ring = true;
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
  bool discard_when_full = false;
  bool latest_only = false;
};

// Applies FABRIC_PROVIDER and FABRIC_IFACE, then `options`, then SLUICE_OPTIONS. Throws
// invalid_option.
Settings parse_settings(const Options& options);

// All but the role, the host rank, the secret and the log.
plugin::Config plane_config(const Settings& settings, std::string_view plane);

std::vector<std::string_view> known_options();
// Empty if it is not set.
std::string environment(const char* variable);

}  // namespace sluice::stream
