#include "stream/context.hpp"

#include <unordered_map>

#include "control/rendezvous/contact_file.hpp"
#include "stream/model/checks.hpp"
#include "stream/transport/planes.hpp"

namespace sluice::stream {

StreamContext::StreamContext(std::string_view role, std::string_view name, const Options& options,
                             std::shared_ptr<Cohort> cohort)
    : log_(label_of(role, name) +
           (cohort && cohort->size() > 1 ? fmt::format(" rank {}", cohort->rank()) : "")),
      collective_(std::move(cohort), log_) {
  struct Introduction {
    std::size_t host;
    std::size_t stream;
  } mine{};
  const auto report = [&] {
    configure(name, options);
    const std::hash<std::string> hash;
    mine = {hash(control::host_name()), hash(label_of(role, name))};
    return control::bytes_of(mine);
  };
  std::vector<PlaceOnHost> places;
  const auto place_ranks = [&](control::Collective::Reports ranks) {
    std::unordered_map<std::size_t, std::uint32_t> seen;
    for (const ByteView rank : ranks) {
      const auto theirs = control::load<Introduction>(rank);
      if (theirs.stream != mine.stream)
        fail(ErrorCode::cohort,
             "rank {} is opening another stream than rank 0; give all ranks the same name, and "
             "open streams in one order",
             places.size());
      places.push_back({seen[theirs.host]++, 0});
    }
    for (std::size_t rank = 0; rank < ranks.size(); ++rank)
      places[rank].ranks = seen.at(control::load<Introduction>(ranks[rank]).host);
    return std::as_bytes(std::span(places));
  };
  const ByteView all = collective_.exchange({}, report, place_ranks);
  on_host_ = control::load<PlaceOnHost>(all.subspan(sizeof on_host_ * collective_.rank()));
}

void StreamContext::configure(std::string_view name, const Options& options) {
  control::reserve_standard_descriptors();
  require_name(name);
  if (name.find('\0') != std::string_view::npos)
    fail(ErrorCode::invalid_argument, "the name contains a NUL character");
  name_ = name;
  const std::vector<std::string> planes = installed_planes();
  settings_ = parse_settings(options, planes);
  log_.set_verbosity(settings_.verbosity);
  check_plane_names(settings_, planes, log_);
  control::require_interface("NetworkInterface", settings_.network_interface);
  if (collective_.rank() == 0)
    control::require_interface("ControlInterface", settings_.control_interface);
}

control::ClientOptions StreamContext::client_options() const {
  if (settings_.contact_on_screen && settings_.contact.empty())
    fail(ErrorCode::invalid_option,
         "with RegistrationMethod=Screen, give the option Contact the value that the writer logs");
  return {control::contact_path(name_), settings_.contact, settings_.control_ring,
          settings_.open_timeout, settings_.peer_timeout};
}

std::string label_of(std::string_view role, std::string_view name) {
  return fmt::format("sluice {} '{}'", role, name.substr(0, limits::name_bytes));
}

Error labelled_error(std::string_view role, std::string_view name) {
  const Error error = control::current_error();
  return {error.code(), fmt::format("{}: {}", label_of(role, name), error.what()),
          error.timed_out()};
}

bool breaks_stream(ErrorCode code) {
  switch (code) {
    case ErrorCode::internal:
    case ErrorCode::no_route:
    case ErrorCode::peer_lost:
    case ErrorCode::protocol:
    case ErrorCode::cohort:
    case ErrorCode::interrupted:
      return true;
    default:
      return false;
  }
}

void require_known_size(std::size_t given, std::size_t known, const char* type) {
  if (given != known)
    fail(ErrorCode::invalid_argument,
         "this library's {} has {} bytes, but the caller's has {}; leave struct_size as it is, and "
         "run with the release of Sluice that the program was built against, or a later one",
         type, known, given);
}

}  // namespace sluice::stream
