#include "base/port_range.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <charconv>
#include <chrono>
#include <numeric>
#include <thread>
#include <vector>

#include "base/descriptor.hpp"
#include "base/limits.hpp"
#include "base/system_error.hpp"
#include "base/text.hpp"

namespace sluice::inline base {
namespace {

// Two sockets with SO_REUSEADDR can bind one port, and the second then fails to listen, which
// libfabric's ofi_rxm does not survive. So the ranks of a host take turns at each port, by holding
// an abstract socket that is named after it.
class Turn {
 public:
  explicit Turn(std::uint16_t port) : socket_(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)) {
    sockaddr_un name{.sun_family = AF_UNIX, .sun_path = {}};
    ("sluice-port-" + std::to_string(port)).copy(&name.sun_path[1], sizeof name.sun_path - 1);
    // Any other failure is one that listening will meet too, and explain.
    is_anothers_ = bind(socket_.get(), reinterpret_cast<sockaddr*>(&name), sizeof name) != 0 &&
                   errno == EADDRINUSE;
  }

  [[nodiscard]] bool is_anothers() const { return is_anothers_; }

 private:
  Descriptor socket_;
  bool is_anothers_ = false;
};

bool offer_in_turn(std::vector<std::uint16_t> ports, FunctionRef<bool(std::uint16_t)> bind) {
  using namespace std::chrono;
  // Whoever has a turn may be frozen.
  const auto end_of_patience = steady_clock::now() + seconds(5);
  for (; !ports.empty(); std::this_thread::sleep_for(milliseconds(1))) {
    for (const std::uint16_t port : std::exchange(ports, {})) {
      const Turn turn(port);
      if (turn.is_anothers() && steady_clock::now() < end_of_patience)
        ports.push_back(port);
      else if (bind(port))
        return true;
    }
  }
  return false;
}

}  // namespace

std::optional<std::uint16_t> parse_port(std::string_view text) {
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), port);
  if (error != std::errc() || end != text.end() || port == 0) return std::nullopt;
  return port;
}

std::optional<PortRange> PortRange::parse(std::string_view text) {
  if (lower_case(text) == "any") return PortRange();
  const std::size_t mark = text.find_first_of("-:");
  const auto first = parse_port(text.substr(0, mark));
  const auto last = mark == std::string_view::npos ? first : parse_port(text.substr(mark + 1));
  if (!first || !last || *first > *last) return std::nullopt;
  return PortRange{*first, *last};
}

void PortRange::take_one(std::string_view action, FunctionRef<bool(std::uint16_t)> bind) const {
  std::vector<std::uint16_t> ports(last - first + 1);
  std::iota(ports.begin(), ports.end(), first);
  if (first == 0 ? bind(0) : offer_in_turn(std::move(ports), bind)) return;
  const std::string range =
      first == 0 ? ephemeral_ports()
                 : std::string(option) + "=" + std::to_string(first) + "-" + std::to_string(last);
  throw SystemError(action, EADDRINUSE,
                    "out of ports: all of " + range + " are taken; widen that range");
}

}  // namespace sluice::inline base
