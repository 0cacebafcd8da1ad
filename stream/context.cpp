#include "stream/context.hpp"

#include <unordered_map>

#include "base/network.hpp"
#include "control/collective/rank_watch.hpp"
#include "control/rendezvous/contact_file.hpp"
#include "control/rendezvous/tcp_endpoint.hpp"
#include "stream/model/checks.hpp"
#include "stream/transport/planes.hpp"

namespace sluice::stream {
namespace {

control::WatchOptions watch_options(const Settings& settings) {
  const Seconds open_timeout = settings.open_timeout;
  return {
      .interface = settings.network_interface,
      .ports = settings.ports,
      .timeout = settings.peer_timeout,
      .patience = open_timeout < Seconds(0) ? open_timeout : std::max(open_timeout, Seconds(10))};
}

}  // namespace

StreamContext::StreamContext(std::string_view role, std::string_view name, const Options& options,
                             std::shared_ptr<Cohort> cohort)
    : role_(role),
      log_(label_of(role, name) +
           (cohort && cohort->size() > 1 ? fmt::format(" rank {}", cohort->rank()) : "")),
      collective_(std::move(cohort), log_) {
  log_.relay_warnings([this](std::string_view text) { return collective_.relay_warning(text); });
  struct Introduction {
    std::size_t host;
    std::size_t stream;
  } mine{};
  const auto report = [&] {
    configure(name, options);
    const std::hash<std::string> hash;
    mine = {hash(host_name()), hash(label_of(role, name))};
    return bytes_of(mine);
  };
  std::vector<PlaceOnHost> places;
  const auto place_ranks = [&](control::Collective::Reports ranks) {
    std::unordered_map<std::size_t, std::uint32_t> seen;
    for (const ByteView rank : ranks) {
      const auto theirs = load<Introduction>(rank);
      if (theirs.stream != mine.stream)
        fail(ErrorCode::cohort,
             "rank {} is opening another stream than rank 0; give all ranks the same name, and "
             "open streams in one order",
             places.size());
      places.push_back({seen[theirs.host]++, 0});
    }
    for (std::size_t rank = 0; rank < ranks.size(); ++rank)
      places[rank].ranks = seen.at(load<Introduction>(ranks[rank]).host);
    return std::as_bytes(std::span(places));
  };
  const ByteView all = collective_.exchange({}, report, place_ranks);
  on_host_ = load<PlaceOnHost>(all.subspan(sizeof on_host_ * collective_.rank()));
  collective_.watch_ranks(watch_options(settings_));
}

void StreamContext::configure(std::string_view name, const Options& options) {
  reserve_standard_descriptors();
  require_name(name);
  if (name.find('\0') != std::string_view::npos)
    fail(ErrorCode::invalid_argument, "the name contains a NUL character");
  name_ = name;
  std::error_code no_folder;  // A stream with the option Contact needs none.
  contact_file_ = std::filesystem::current_path(no_folder) / control::contact_path(name);
  const std::vector<std::string> planes = installed_planes();
  settings_ = parse_settings(options, planes);
  log_.set_verbosity(settings_.verbosity);
  check_plane_names(settings_, planes, log_);
  control::require_interface("NetworkInterface", settings_.network_interface);
  if (collective_.rank() == 0)
    control::require_interface("ControlInterface", settings_.control_interface);
}

std::string label_of(std::string_view role, std::string_view name) {
  return fmt::format("sluice {} '{}'", role, name.substr(0, limits::name_bytes));
}

Error labelled_error(std::string_view role, std::string_view name) {
  const Error error = current_error();
  return {error.code(), fmt::format("{}: {}", label_of(role, name), error.what()),
          error.timed_out()};
}

}  // namespace sluice::stream
