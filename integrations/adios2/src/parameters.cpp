#include "parameters.hpp"

#include <charconv>
#include <iostream>
#include <optional>

#include "cohort.hpp"
#include "ignored_parameters.hpp"
#include "messages.hpp"
#include "words.hpp"

namespace sluice::adios {
namespace {

// SST falls back when the transport that it is asked for does not work, so no plane is left out.
std::string planes_for(const std::string& transport) {
  if (is_among(transport, std::array{"wan", "evpath"})) return "sockets,shm,rdma";
  if (is_among(transport, std::array{"rdma", "ib", "fabric"})) return "rdma,shm,sockets";
  if (is_among(transport, std::array{"ucx", "mpi", "daos"})) return "shm,rdma,sockets";
  return transport;
}

// SST's way to say PortRange.
const char* port_range_of_sst() {
  return std::getenv("ADIOS2_PORT_RANGE");  // NOLINT(concurrency-mt-unsafe)
}

Options with_parameters(Options options, const core::Engine& engine, int rank) {
  if (const char* ports = port_range_of_sst()) options.set("PortRange", ports);
  const std::vector<std::string_view> names = option_names();
  for (const auto& [key, value] : engine.m_IO.m_Parameters) {
    if (is_among(key, names) || key.find('.') != std::string::npos) {
      options.set(key, lower(key) == "datatransport" ? planes_for(value) : value);
    } else if (!accept_ignored_parameter(engine.m_Name, key, value) && rank == 0 &&
               lower(key) != "statslevel") {
      if (const std::string_view meant = similar_option(key); !meant.empty())
        warn(engine,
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
std::string ask_for_contact(const core::Engine& engine) {
  warn(engine, "enter the writer's line with Contact=");
  std::string line;
  std::getline(std::cin >> std::ws, line);
  constexpr std::string_view label = "Contact=";
  if (const std::size_t at = line.find(label); at != std::string::npos)
    line.erase(0, at + label.size());
  return line.substr(0, line.find_first_of(" \t\r"));
}

bool limits_steps(const core::Engine& engine) {
  return parameter(engine, "QueueLimit").value_or("0").find_first_of("123456789") !=
         std::string::npos;
}

// An SST writer waits for its readers for ever, and queues any number of steps. That would let a
// slow reader use up the job's memory, so here the bytes have a limit.
Options writer_defaults(const core::Engine& engine) {
  Options options{{"QueueLimit", "0"}, {"OpenTimeoutSecs", "-1"}};
  if (!limits_steps(engine)) options.set("QueueMemoryLimit", "auto");
  return options;
}

Options without_interfaces(const Options& options) {
  std::vector<Options::Entry> entries = options.entries();
  std::erase_if(entries, [](const Options::Entry& entry) {
    return is_among(entry.first,
                    std::array{"NetworkInterface", "ControlInterface", "DataInterface"});
  });
  return entries;
}

template <class Stream>
Stream open_stream(const core::Engine& engine, const Options& options,
                   const adios2::helper::Comm& comm) try {
  return Stream(engine.m_Name, options, cohort_of(comm));
} catch (const Error& error) {
  std::string text = error.what();
  if (port_range_of_sst() != nullptr && text.find("PortRange") != std::string::npos)
    text += " (ADIOS2_PORT_RANGE is that option's default)";
  if (error.code() == ErrorCode::invalid_option) throw std::invalid_argument(text);
  throw Error(error.code(), text, error.timed_out());
}

}  // namespace

Writer open_writer(const core::Engine& engine, const adios2::helper::Comm& comm) {
  return open_stream<Writer>(engine, with_parameters(writer_defaults(engine), engine, comm.Rank()),
                             comm);
}

// The two programs often share their parameters, so the interfaces may be those of the writer's
// hosts. Options are refused on every rank or on none, and before the writer hears of the reader.
Reader open_reader(const core::Engine& engine, const adios2::helper::Comm& comm) {
  std::ignore = wants_statistics(engine);  // only to check its value
  Options options = with_parameters({}, engine, comm.Rank());
  if (must_ask_for_contact(engine))
    options.set("Contact",
                comm.BroadcastValue(comm.Rank() == 0 ? ask_for_contact(engine) : std::string()));
  try {
    return open_stream<Reader>(engine, options, comm);
  } catch (const std::invalid_argument&) {
    return open_stream<Reader>(engine, without_interfaces(options), comm);
  }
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
