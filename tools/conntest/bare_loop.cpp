#include "tools/conntest/bare_loop.hpp"

#include <sluice/installation.hpp>

#include "base/random.hpp"
#include "stream/options/settings.hpp"
#include "tools/common/json.hpp"

namespace sluice::tools::conntest {

namespace {

conformance::TestSubject subject_for(const std::string& plane, const Options& options) {
  const std::vector<std::string> folders = plugin_path();
  return {host::load_plane(plane, {folders.begin(), folders.end()}),
          stream::plane_configs(stream::parse_settings(options), plane).front()};
}

}  // namespace

BareSource::BareSource(const Options& options, std::uint64_t size) {
  std::string failure = "no plane of DataTransport has a bare loop";
  for (const std::string& plane : stream::parse_settings(options).transports) try {
      conformance::TestSubject subject = subject_for(plane, options);
      if (subject.plugin.table.time_bare_reads == nullptr) continue;
      base::fill_random(subject.config.secret);
      writer_ = std::make_unique<conformance::PlaneWriter>(subject, subject.config);
      offer_ = to_text({{"plane", plane},
                        {"secret", subject.config.secret},
                        {"address", writer_->address()},
                        {"key", writer_->expose(size).key},
                        {"size", size}});
      return;
    } catch (const std::exception& error) {
      failure = fmt::format("{}: {}", plane, error.what());
    }
  offer_ = to_text({{"failure", failure}});
}

BareTime time_bare_loop(const Options& options, const std::string& offer) try {
  constexpr std::uint32_t times = 8;
  const Json source = Json::parse(offer);
  if (source.contains("failure")) return {source["failure"]};
  conformance::TestSubject subject = subject_for(source.at("plane"), options);
  subject.config.role = SLUICE_ROLE_READER;
  source.at("secret").get_to(subject.config.secret);
  host::Plane plane(subject.plugin, subject.config);
  const host::Plane::Peer peer = plane.connect(source.at("address").get<base::Bytes>());
  const std::uint64_t size = source.at("size");
  const std::optional<double> seconds =
      plane.time_bare_reads(peer, source.at("key").get<base::Bytes>(), size, times);
  if (!seconds) return {"the reader's plane has no bare loop"};
  return {"", plane.name(), plane.describe(peer.get()).at(0).subject, size, *seconds / times};
} catch (const std::exception& error) {
  return {error.what()};
}

}  // namespace sluice::tools::conntest
