#include "stream/options/settings.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/network.hpp"
#include "base/spelling.hpp"
#include "runtime/failure.hpp"
#include "stream/options/option_text.hpp"
#include "stream/options/option_value.hpp"

namespace sluice::stream {
namespace {

struct KnownOption {
  std::string_view name;
  void (*apply)(Settings&, const OptionValue&);
};

Settings::Seconds peer_timeout(const OptionValue& value) {
  constexpr Settings::Seconds longest{1e6};
  const Settings::Seconds seconds = value.is_unlimited() ? longest : value.seconds();
  if (seconds.count() < 0.1 || seconds > longest) value.reject("give 0.1 to 1000000 seconds");
  return seconds;
}

std::uint64_t step_limit(const OptionValue& value) {
  return value.is_unlimited() ? 0 : value.count();
}

std::uint64_t reserve_limit(const OptionValue& value) {
  if (value.is_among({"none"})) return 0;
  return value.is_unlimited() ? UINT64_MAX : value.count();
}

void set_memory_limit(Settings& settings, const OptionValue& value) {
  settings.automatic_memory_limit = value.is_among({"auto"});
  settings.queue.memory_limit = settings.automatic_memory_limit ? 0 : value.size();
}

void set_full_policy(Settings& settings, const OptionValue& value) {
  const std::size_t policy = value.choice({"Block", "Discard", "Spill"});
  settings.queue.discard_when_full = policy == 1;
  settings.queue.spill_when_full = policy == 2;
}

std::optional<std::uint64_t> spill_limit(const OptionValue& value) {
  if (value.is_among({"auto"})) return std::nullopt;
  if (value.is_among({"off", "false", "no"})) return 0;
  return value.is_unlimited() ? UINT64_MAX : value.size();
}

template <class T>
std::optional<T> unless_auto(const OptionValue& value, T (OptionValue::*read)() const) {
  return value.is_among({"auto"}) ? std::nullopt : std::optional((value.*read)());
}

int verbosity(const OptionValue& value) {
  if (value.is_among({"true", "on", "yes", "false", "off", "no"})) return value.boolean() ? 1 : 0;
  return static_cast<int>(value.count(9));
}

control::Distribution distribution(const OptionValue& value) {
  return static_cast<control::Distribution>(value.choice({"AllToAll", "RoundRobin", "OnDemand"}));
}

// The names are in the order of the plugin ABI's constants.
std::uint32_t encryption(const OptionValue& value) {
  if (value.is_among({"false", "no", "0"})) return SLUICE_ENCRYPTION_OFF;
  return value.choice({"auto", "off", "required"});
}

std::uint32_t compression(const OptionValue& value) {
  if (value.is_among({"false", "no", "0", "none"})) return SLUICE_COMPRESSION_OFF;
  return value.choice({"auto", "off", "lz4", "zstd"});
}

PortRange port_range(const OptionValue& value) {
  const std::optional<PortRange> ports = PortRange::parse(value.text.empty() ? "any" : value.text);
  if (!ports) value.reject("give a range of ports, such as 50000-50099, or any");
  return *ports;
}

std::string proxy(const OptionValue& value) {
  if (value.text.empty() || value.is_among({"none"})) return "";
  if (!HostPort::parse(value.text)) value.reject("give HOST:PORT, such as localhost:7000");
  return std::string(value.text);
}

// clang-format off
constexpr auto option_table = std::to_array<KnownOption>({
  {"DataTransport",               [](auto& s, auto& v) { s.transports = v.plane_names(); }},
  {"FabricProvider",              [](auto& s, auto& v) {
                                    s.fabric_provider = v.text; s.hinted_provider.clear(); }},
  {"DataInterface",               [](auto& s, auto& v) {
                                    s.data_interface = v.text; s.hinted_interface.clear(); }},
  {"NetworkInterface",            [](auto& s, auto& v) { s.network_interface = v.text; }},
  {"ControlInterface",            [](auto& s, auto& v) { s.control_interface = v.text; }},
  {"ControlRing",                 [](auto& s, auto& v) { s.control_ring = v.boolean(); }},
  {"PortRange",                   [](auto& s, auto& v) { s.ports = port_range(v); }},
  {"Proxy",                       [](auto& s, auto& v) { s.proxy = proxy(v); }},
  {"Encryption",                  [](auto& s, auto& v) { s.encryption = encryption(v); }},
  {"Compression",                 [](auto& s, auto& v) { s.compression = compression(v); }},
  {"OpenTimeoutSecs",             [](auto& s, auto& v) { s.open_timeout = v.seconds(); }},
  {"PeerTimeoutSecs",             [](auto& s, auto& v) { s.peer_timeout = peer_timeout(v); }},
  {"CloseTimeoutSecs",            [](auto& s, auto& v) { s.close_timeout = v.seconds(); }},
  {"RendezvousReaderCount",       [](auto& s, auto& v) { s.rendezvous_readers = v.count(); }},
  {"RequiredReaderCount",         [](auto& s, auto& v) { s.queue.required_readers = v.count(); }},
  {"QueueLimit",                  [](auto& s, auto& v) { s.queue.step_limit = step_limit(v); }},
  {"QueueMemoryLimit",            [](auto& s, auto& v) { set_memory_limit(s, v); }},
  {"QueueFullPolicy",             [](auto& s, auto& v) { set_full_policy(s, v); }},
  {"SpillDirectory",              [](auto& s, auto& v) { s.spill_directory = v.text; }},
  {"SpillLimit",                  [](auto& s, auto& v) { s.spill_limit = spill_limit(v); }},
  {"FirstStep",                   [](auto& s, auto& v) { s.queue.first_step = v.count(INT64_MAX); }},
  {"ReconnectTimeoutSecs",        [](auto& s, auto& v) { s.reconnect_timeout = v.seconds(); }},
  {"ReserveQueueLimit",           [](auto& s, auto& v) { s.queue.reserve_limit = reserve_limit(v); }},
  {"FirstTimestepPrecious",       [](auto& s, auto& v) { s.queue.first_is_precious = v.boolean(); }},
  {"StepDistributionMode",        [](auto& s, auto& v) { s.queue.distribution = distribution(v); }},
  {"AlwaysProvideLatestTimestep", [](auto& s, auto& v) { s.latest_only = v.boolean(); }},
  {"ReadAhead",                   [](auto& s, auto& v) { s.read_ahead = unless_auto(v, &OptionValue::boolean); }},
  {"ReadAheadMemoryLimit",        [](auto& s, auto& v) {
                                    s.read_ahead_memory_limit = unless_auto(v, &OptionValue::size); }},
  {"RegistrationMethod",          [](auto& s, auto& v) {
                                    s.contact_on_screen = v.choice({"File", "Screen"}) == 1; }},
  {"Contact",                     [](auto& s, auto& v) { s.contact = v.text; }},
  {"ContactMode",                 [](auto& s, auto& v) { s.contact_mode = v.file_mode(); }},
  {"Verbose",                     [](auto& s, auto& v) { s.verbosity = verbosity(v); }},
});
// clang-format on

void set_for_plane(Settings& settings, const std::string& key, std::string_view value) {
  const std::size_t dot = key.find('.');
  const std::string plane = key.substr(0, dot);
  const std::string own_key = key.substr(dot + 1);
  if (!is_plane_name(plane) || own_key.empty())
    throw Error(ErrorCode::invalid_option,
                fmt::format("the option {} is not of the form plane.Key", quoted(key)));
  plugin::OptionList& options = settings.plane_options[plane];
  std::erase_if(options, [&](const auto& earlier) { return earlier.first == own_key; });
  options.emplace_back(own_key, value);
}

void set_option(Settings& settings, std::string_view key, std::string_view value) {
  const std::string lower_key = lower_case(trimmed(key));
  if (key.find('\0') != std::string_view::npos || value.find('\0') != std::string_view::npos)
    throw Error(ErrorCode::invalid_option,
                fmt::format("the option {} contains a NUL character", quoted(key)));
  if (lower_key.find('.') != std::string::npos)
    return set_for_plane(settings, lower_key, unquoted(value));
  for (const KnownOption& option : option_table)
    if (lower_case(option.name) == lower_key)
      return option.apply(settings, {option.name, unquoted(value)});
  throw Error(ErrorCode::invalid_option, fmt::format("there is no option {}: did you mean {}?",
                                                     quoted(key), nearest(key, known_options())));
}

void apply_overrides(Settings& settings) try {
  for (const auto& [key, value] : split_options(environment("SLUICE_OPTIONS"), known_options()))
    set_option(settings, key, value);
} catch (const Error& error) {
  throw Error(error.code(), fmt::format("in SLUICE_OPTIONS, {}", error.what()));
}

// What people call the planes, SST's words among them.
void resolve_aliases(Settings& settings, std::span<const std::string> installed) {
  constexpr std::array<std::pair<const char*, const char*>, 5> aliases{{{"tcp", "sockets"},
                                                                        {"wan", "sockets"},
                                                                        {"ib", "rdma"},
                                                                        {"fabric", "rdma"},
                                                                        {"libfabric", "rdma"}}};
  for (const auto& [alias, plane] : aliases) {
    if (std::ranges::count(installed, alias) > 0) continue;
    std::ranges::replace(settings.transports, alias, plane);
    if (const auto own = settings.plane_options.extract(alias))
      for (const auto& [key, value] : own.mapped())
        set_for_plane(settings, fmt::format("{}.{}", plane, key), value);
  }
  for (std::string& name : std::exchange(settings.transports, {}))
    if (std::ranges::count(settings.transports, name) == 0)
      settings.transports.push_back(std::move(name));
}

}  // namespace

Settings parse_settings(const Options& options, std::span<const std::string> installed_planes) {
  Settings settings;
  settings.hinted_provider = unquoted(environment("FABRIC_PROVIDER"));
  settings.hinted_interface = unquoted(environment("FABRIC_IFACE"));
  for (const auto& [key, value] : options.entries()) set_option(settings, key, value);
  apply_overrides(settings);
  resolve_aliases(settings, installed_planes);
  if (settings.queue.spill_when_full && settings.spill_limit == 0)
    throw Error(ErrorCode::invalid_option, "QueueFullPolicy=Spill needs room, and SpillLimit is 0");
  settings.queue.outlasts_readers = settings.spill_limit != 0 && !settings.queue.discard_when_full;
  settings.queue.rendezvous_readers = settings.rendezvous_readers;
  if (settings.control_interface.empty()) settings.control_interface = settings.network_interface;
  return settings;
}

plugin::Config plane_config(const Settings& settings, std::string_view plane) {
  return plane_configs(settings, plane).front();
}

std::vector<plugin::Config> plane_configs(const Settings& settings, std::string_view plane) {
  plugin::Config config;
  config.peer_timeout = std::chrono::ceil<std::chrono::milliseconds>(settings.peer_timeout);
  config.network_interface = settings.network_interface;
  config.encryption = settings.encryption;
  config.compression = settings.compression;
  config.first_port = settings.ports.first;
  config.last_port = settings.ports.last;
  if (const auto own = settings.plane_options.find(plane); own != settings.plane_options.end())
    config.options = own->second;

  const auto choices = [](const std::string& hint, const std::string& option) {
    return hint.empty() ? std::vector{option} : std::vector{hint, option};
  };
  std::vector<plugin::Config> configs;
  for (const std::string& provider : choices(settings.hinted_provider, settings.fabric_provider))
    for (const std::string& interface :
         choices(settings.hinted_interface, settings.data_interface)) {
      config.fabric_provider = provider;
      config.data_interface = interface;
      configs.push_back(config);
    }
  return configs;
}

std::vector<std::string_view> known_options() {
  std::vector<std::string_view> names(option_table.size());
  std::ranges::transform(option_table, names.begin(), &KnownOption::name);
  return names;
}

}  // namespace sluice::stream
