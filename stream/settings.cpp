#include "stream/settings.hpp"

#include <algorithm>
#include <sstream>

#include "control/failure.hpp"
#include "stream/option_value.hpp"
#include "stream/spelling.hpp"

namespace sluice::stream {
namespace {

struct KnownOption {
  std::string_view name;
  void (*apply)(Settings&, const OptionValue&);
};

Settings::Seconds peer_timeout(const OptionValue& value) {
  const Settings::Seconds seconds = value.seconds();
  if (seconds.count() < 0.1 || seconds.count() > 1e6) value.reject("give 0.1 to 1000000 seconds");
  return seconds;
}

control::Distribution distribution(const OptionValue& value) {
  return static_cast<control::Distribution>(value.choice({"AllToAll", "RoundRobin", "OnDemand"}));
}

// clang-format off
constexpr auto option_table = std::to_array<KnownOption>({
  {"DataTransport",               [](auto& s, auto& v) { s.transports = v.plane_names(); }},
  {"FabricProvider",              [](auto& s, auto& v) { s.fabric_provider = v.text; }},
  {"DataInterface",               [](auto& s, auto& v) { s.data_interface = v.text; }},
  {"NetworkInterface",            [](auto& s, auto& v) { s.network_interface = v.text; }},
  {"ControlInterface",            [](auto& s, auto& v) { s.control_interface = v.text; }},
  {"ControlRing",                 [](auto& s, auto& v) { s.control_ring = v.boolean(); }},
  {"OpenTimeoutSecs",             [](auto& s, auto& v) { s.open_timeout = v.seconds(); }},
  {"PeerTimeoutSecs",             [](auto& s, auto& v) { s.peer_timeout = peer_timeout(v); }},
  {"CloseTimeoutSecs",            [](auto& s, auto& v) { s.close_timeout = v.seconds(); }},
  {"RendezvousReaderCount",       [](auto& s, auto& v) { s.rendezvous_readers = v.count(); }},
  {"RequiredReaderCount",         [](auto& s, auto& v) { s.queue.required_readers = v.count(); }},
  {"QueueLimit",                  [](auto& s, auto& v) { s.queue.step_limit = v.count(); }},
  {"QueueMemoryLimit",            [](auto& s, auto& v) { s.queue.memory_limit = v.size(); }},
  {"QueueFullPolicy",             [](auto& s, auto& v) {
                                    s.discard_when_full = v.choice({"Block", "Discard"}) == 1; }},
  {"ReserveQueueLimit",           [](auto& s, auto& v) { s.queue.reserve_limit = v.count(); }},
  {"FirstTimestepPrecious",       [](auto& s, auto& v) { s.queue.first_is_precious = v.boolean(); }},
  {"StepDistributionMode",        [](auto& s, auto& v) { s.queue.distribution = distribution(v); }},
  {"AlwaysProvideLatestTimestep", [](auto& s, auto& v) { s.latest_only = v.boolean(); }},
  {"RegistrationMethod",          [](auto& s, auto& v) {
                                    s.contact_on_screen = v.choice({"File", "Screen"}) == 1; }},
  {"Contact",                     [](auto& s, auto& v) { s.contact = v.text; }},
  {"ContactMode",                 [](auto& s, auto& v) { s.contact_mode = v.file_mode(); }},
  {"Verbose",                     [](auto& s, auto& v) { s.verbosity = int(v.count(9)); }},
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
    return set_for_plane(settings, lower_key, trimmed(value));
  for (const KnownOption& option : option_table)
    if (lower_case(option.name) == lower_key)
      return option.apply(settings, {option.name, trimmed(value)});
  throw Error(ErrorCode::invalid_option, fmt::format("there is no option {}: did you mean {}?",
                                                     quoted(key), nearest(key, known_options())));
}

void apply_overrides(Settings& settings) try {
  std::istringstream overrides(environment("SLUICE_OPTIONS"));
  for (std::string entry; overrides >> entry;) {
    const std::size_t equals = entry.find('=');
    if (equals == std::string::npos)
      throw Error(ErrorCode::invalid_option,
                  fmt::format("{} is not of the form Key=Value; separate options with spaces, and "
                              "put none inside one",
                              quoted(entry)));
    set_option(settings, entry.substr(0, equals), entry.substr(equals + 1));
  }
} catch (const Error& error) {
  throw Error(error.code(), fmt::format("in SLUICE_OPTIONS, {}", error.what()));
}

}  // namespace

Settings parse_settings(const Options& options) {
  Settings settings;
  settings.fabric_provider = environment("FABRIC_PROVIDER");
  settings.data_interface = environment("FABRIC_IFACE");
  for (const auto& [key, value] : options.entries()) set_option(settings, key, value);
  apply_overrides(settings);
  if (settings.control_interface.empty()) settings.control_interface = settings.network_interface;
  return settings;
}

plugin::Config plane_config(const Settings& settings, std::string_view plane) {
  plugin::Config config;
  config.peer_timeout = std::chrono::ceil<std::chrono::milliseconds>(settings.peer_timeout);
  config.network_interface = settings.network_interface;
  config.data_interface = settings.data_interface;
  config.fabric_provider = settings.fabric_provider;
  if (const auto own = settings.plane_options.find(plane); own != settings.plane_options.end())
    config.options = own->second;
  return config;
}

std::vector<std::string_view> known_options() {
  std::vector<std::string_view> names(option_table.size());
  std::ranges::transform(option_table, names.begin(), &KnownOption::name);
  return names;
}

std::string environment(const char* variable) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): Sluice sets none.
  return value == nullptr ? "" : value;
}

}  // namespace sluice::stream
