// Options, as lines of Key=Value from a program, and as the variable SLUICE_OPTIONS.
#include <cmath>
#include <cstdlib>
#include <sstream>

#include "stream/options/settings.hpp"
#include "tests/fuzz/errors.hpp"

namespace sluice::fuzz {
namespace {

void check(const Options& options) {
  accepts({ErrorCode::invalid_option}, [&] {
    const stream::Settings settings = stream::parse_settings(options);
    expect(!settings.transports.empty(), "there is a plane to try");
    for (const std::string& plane : settings.transports) {
      expect(!plane.empty() && plane.find('/') == std::string::npos, "a plane's name is no path");
      expect(stream::plane_config(settings, plane).peer_timeout.count() > 0, "peers get some time");
    }
    expect(
        !std::isnan(settings.open_timeout.count()) && !std::isnan(settings.close_timeout.count()),
        "a timeout is a number");
    expect(settings.contact_mode <= 0777, "a mode has only permission bits");
  });
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> all{
      "DataTransport=shm,sockets\nsockets.PortRange=1-2\nQueueMemoryLimit=1.5GiB\nContactMode=0640",
      "QueueFullPolicy=discard\nStepDistributionMode=OnDemand\nRegistrationMethod=Screen",
      "OpenTimeoutSecs=-1\nCloseTimeoutSecs=none\nPeerTimeoutSecs=2.5\nControlRing=Off"};
  for (const std::string_view name : stream::known_options())
    all.push_back(std::string(name) + "=1");
  return all;
}

// NOLINTBEGIN(concurrency-mt-unsafe): there is one thread.
void test_one(Input input) {
  const std::string text(text_of(input));
  Options options;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t equals = line.find('=');
    options.set(line.substr(0, equals), line.substr(equals + 1));
  }
  // glibc's setenv would keep every value for good.
  static std::string variable;
  expect(unsetenv("SLUICE_OPTIONS") == 0, "the environment can be changed");
  check(options);
  variable = "SLUICE_OPTIONS=" + text;
  expect(putenv(variable.data()) == 0, "the environment can be changed");
  check({});
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace sluice::fuzz
