#include "parameters.hpp"

#include <adios2/helper/adiosString.h>

#include <algorithm>
#include <charconv>
#include <iostream>
#include <optional>

#include "messages.hpp"

namespace sluice::adios {
namespace {

std::string lower(std::string_view text) { return adios2::helper::LowerCase(std::string(text)); }

template <class Names>
bool is_among(std::string_view word, const Names& names) {
  return std::ranges::any_of(names,
                             [&](std::string_view name) { return lower(name) == lower(word); });
}

// SST's own tuning, and what openPMD-api sets for every engine.
constexpr auto keys_without_option = std::to_array<std::string_view>(
    {"AsyncWrite", "CollectiveMetadata", "CompressionMethod", "ControlModule", "ControlTransport",
     "CPCommPattern", "IsRowMajor", "MarshalMethod", "Profile", "ReaderShortCircuitReads",
     "RemoteGroup", "SpecAutoNodeThreshold", "SpeculativePreloadMode", "StatsLevel", "StreamReader",
     "UseOneTimeAttributes", "WANDataTransport"});

// SST falls back when the transport that it is asked for does not work, so no plane is left out.
std::string planes_for(const std::string& transport) {
  if (is_among(transport, std::array{"wan", "evpath"})) return "sockets,shm,rdma";
  if (is_among(transport, std::array{"rdma", "ib", "fabric"})) return "rdma,shm,sockets";
  if (is_among(transport, std::array{"ucx", "mpi", "daos"})) return "shm,rdma,sockets";
  return transport;
}

Options with_parameters(Options options, const core::Engine& engine, int rank) {
  const std::vector<std::string_view> names = option_names();
  for (const auto& [key, value] : engine.m_IO.m_Parameters) {
    if (is_among(key, names) || key.find('.') != std::string::npos) {
      options.set(key, lower(key) == "datatransport" ? planes_for(value) : value);
    } else if (rank == 0 && !is_among(key, keys_without_option)) {
      if (const std::string_view meant = similar_option(key); !meant.empty())
        warn(engine.m_Name,
             "the parameter '" + key + "' is ignored; did you mean " + std::string(meant) + "?");
    }
  }
  return options;
}

std::optional<std::string> parameter(const core::Engine& engine, std::string_view name) {
  for (const auto& [key, value] : engine.m_IO.m_Parameters)
    if (lower(key) == lower(name)) return value;
  return std::nullopt;
}

bool must_ask_for_contact(const core::Engine& engine) {
  const char* overrides = std::getenv("SLUICE_OPTIONS");  // NOLINT(concurrency-mt-unsafe)
  return lower(parameter(engine, "RegistrationMethod").value_or("")) == "screen" &&
         !parameter(engine, "Contact") &&
         (overrides == nullptr || lower(overrides).find("contact=") == std::string::npos);
}

// Takes the writer's whole line, or just its value.
std::string ask_for_contact(std::string_view stream) {
  std::cerr << "sluice: " << about(stream, "enter the writer's line with Contact=") << std::endl;
  std::string line;
  std::getline(std::cin >> std::ws, line);
  constexpr std::string_view label = "Contact=";
  if (const std::size_t at = line.find(label); at != std::string::npos)
    line.erase(0, at + label.size());
  return line.substr(0, line.find_first_of(" \t\r"));
}

}  // namespace

Options writer_options(const core::Engine& engine, const adios2::helper::Comm& comm) {
  // An SST writer's queue has no limit, and it waits for its readers for ever.
  return with_parameters({{"QueueLimit", "0"}, {"OpenTimeoutSecs", "-1"}}, engine, comm.Rank());
}

Options reader_options(const core::Engine& engine, const adios2::helper::Comm& comm) {
  Options options = with_parameters({}, engine, comm.Rank());
  if (must_ask_for_contact(engine))
    options.set("Contact", comm.BroadcastValue(comm.Rank() == 0 ? ask_for_contact(engine.m_Name)
                                                                : std::string()));
  return options;
}

bool wants_statistics(const core::Engine& engine) {
  const std::string text = parameter(engine, "StatsLevel").value_or("0");
  const char* end = text.data() + text.size();
  int level = 0;
  const std::from_chars_result parsed = std::from_chars(text.data(), end, level);
  if (parsed.ec != std::errc() || parsed.ptr != end)
    throw std::invalid_argument(about(engine.m_Name, "StatsLevel is 0 or 1, not '" + text + "'"));
  return level > 0;
}

}  // namespace sluice::adios
