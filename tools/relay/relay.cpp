// sluice relay
#include "tools/relay/relay.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <future>
#include <sluice/error.hpp>
#include <sluice/interrupt.hpp>
#include <sluice/observer.hpp>

#include "dataplane/connection/socket.hpp"
#include "stream/options/settings.hpp"
#include "tools/common/interruption.hpp"
#include "tools/common/json.hpp"
#include "tools/common/terminal.hpp"
#include "tools/inspect/status_text.hpp"
#include "tools/relay/server.hpp"

namespace sluice::tools {
namespace relay {
namespace {

base::Descriptor open_listener(const std::string& address, const base::PortRange& ports) try {
  return dataplane::listen_on(base::resolve_host(address), ports);
} catch (const std::invalid_argument& error) {
  throw Error(ErrorCode::invalid_option, fmt::format("--listen: {}", error.what()));
} catch (const plugin::Failure& failure) {
  if (failure.status() != SLUICE_EXHAUSTED) throw Error(ErrorCode::unreachable, failure.what());
  throw Error(ErrorCode::resource_exhausted,
              ports.first != 0 && ports.first == ports.last
                  ? fmt::format("cannot listen on {}: the port {} is taken", address, ports.first)
                  : failure.what());
}

// Each pair of ranks takes two.
void allow_all_descriptors() {
  rlimit limit{};
  base::checked(getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 1 << 20));
  base::checked(setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");
}

// A job may wait in a queue, or be suspended, for any time.
Options patient(const Options& given) {
  Options options{{"OpenTimeoutSecs", "-1"}};
  for (const auto& [key, value] : given.entries()) options.set(key, value);
  return options;
}

void report(const Invocation& invocation, const Json& json, const std::string& text) {
  invocation.json ? print_json(json) : print(line(text));
}

// Runs a server on a thread of its own.
class Serving {
 public:
  explicit Serving(Server& server)
      : thread_(std::async(std::launch::async, [this, &server] { server.run(stop_); })) {}
  Serving(const Serving&) = delete;
  Serving& operator=(const Serving&) = delete;
  ~Serving() { stop_ = true; }

  [[nodiscard]] bool has_failed() const {
    return thread_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }
  // Throws what the server threw.
  void finish() {
    stop_ = true;
    thread_.get();
  }

 private:
  std::atomic<bool> stop_ = false;
  std::future<void> thread_;
};

// Until the writer closes. False if it is lost first.
bool follow_run(const Invocation& invocation, Observer& observer, Destinations& destinations,
                const Serving& serving) try {
  constexpr std::chrono::milliseconds interval{200};
  destinations.set(observer.endpoints());
  const JobInfo writer = observer.status().writer;
  report(invocation, {{"event", "serving"}, {"host", writer.host}, {"pid", writer.pid}},
         fmt::format("Serving {} (pid {} on {}).", writer.program, writer.pid, writer.host));
  while (observer.status().state != WriterState::closed && !serving.has_failed()) {
    sleep_until(std::chrono::steady_clock::now() + interval);
    throw_if_interrupted();
  }
  destinations.lapse();
  return true;
} catch (const Error& error) {
  destinations.lapse();
  if (error.code() != ErrorCode::peer_lost) throw;
  report(invocation, {{"event", "lost"}, {"error", error.what()}},
         fmt::format("Waiting for the writer, or its next run: {}", error.what()));
  return false;
}

}  // namespace
}  // namespace relay

bool relay_stream(Invocation& invocation, const std::string& name, const std::string& address,
                  std::uint16_t port) {
  if (!invocation.launch.join("relay " + name).is_root()) return true;
  const stream::Settings settings = stream::parse_settings(invocation.options);
  if (!settings.proxy.empty())
    throw Error(ErrorCode::invalid_option,
                "a relay reaches the writer directly, so it takes no Proxy; give that to readers");
  relay::allow_all_descriptors();
  base::Descriptor listener =
      relay::open_listener(address, port != 0 ? base::PortRange{port, port} : settings.ports);
  const auto own = base::IpPort::of(dataplane::local_end_of(listener.get()).address());
  relay::report(invocation,
                {{"event", "listening"}, {"address", own.address.text()}, {"port", own.port}},
                fmt::format("Listening on {}. Give readers the contact file, and the option Proxy.",
                            own.text()));

  relay::Destinations destinations;
  relay::Server server(std::move(listener), destinations);
  relay::Serving serving(server);
  try {
    const InterruptScope scope([&] { return interrupted() || serving.has_failed(); });
    for (bool has_closed = false; !has_closed;) {
      Observer observer(stream_name(name), relay::patient(invocation.options));
      has_closed = relay::follow_run(invocation, observer, destinations, serving);
    }
  } catch (const Error&) {
    if (!serving.has_failed()) throw;
  }
  serving.finish();
  relay::report(invocation, {{"event", "closed"}}, "The writer has closed.");
  return true;
}

}  // namespace sluice::tools
