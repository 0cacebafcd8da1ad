#include "control/collective/rank_directory.hpp"

#include <unordered_map>

namespace sluice::control {
namespace {

constexpr std::uint64_t children_per_rank = 4;

// A directory is a Seat for each rank, and then the Hosts. An entry is a Host and a port.
struct Seat {
  std::uint32_t host;
  std::uint32_t port;
};

struct Host {
  HostName name;
  std::uint32_t address_count = 0;
  std::array<IpAddress, 12> room{};

  [[nodiscard]] std::span<const IpAddress> addresses() const {
    return std::span(room).first(address_count);
  }
};

std::vector<IpAddress> ways_between(const Host& here, const Host& there) {
  std::vector<IpAddress> ways(there.addresses().begin(), there.addresses().end());
  if (same_bytes(bytes_of(here), bytes_of(there))) {
    if (!ways.empty() && ways.front().is_loopback()) ways.resize(1);
  } else if (here.name != there.name) {
    // Such as a container bridge's, which every host has.
    std::erase_if(ways, [&](const IpAddress& way) {
      return way.is_loopback() || std::ranges::count(here.addresses(), way) > 0;
    });
  }
  return ways;
}

}  // namespace

Bytes directory_entry(const HostName& host, std::span<const IpAddress> addresses,
                      std::uint16_t port) {
  Host mine{host};
  mine.address_count = static_cast<std::uint32_t>(std::min(addresses.size(), mine.room.size()));
  std::ranges::copy(addresses.first(mine.address_count), mine.room.begin());
  Bytes entry;
  append_value(entry, mine);
  append_value(entry, port);
  return entry;
}

void append_directory(Bytes& to, Reports entries) {
  std::unordered_map<std::string_view, std::uint32_t> numbers;
  Bytes hosts;
  for (const ByteView entry : entries) {
    const std::string_view host(reinterpret_cast<const char*>(entry.data()), sizeof(Host));
    const auto [known, is_new] = numbers.try_emplace(host, numbers.size());
    if (is_new) append(hosts, entry.first(sizeof(Host)));
    append_value(to, Seat{known->second, load<std::uint16_t>(entry.subspan(sizeof(Host)))});
  }
  append(to, hosts);
}

std::vector<Neighbour> neighbours_in(ByteView directory, std::uint32_t rank, std::uint32_t ranks) {
  const auto seat_of = [&](std::uint64_t of) {
    return load<Seat>(directory.subspan(of * sizeof(Seat)));
  };
  const auto host_of = [&](std::uint64_t of) {
    return load<Host>(directory.subspan(ranks * sizeof(Seat) + seat_of(of).host * sizeof(Host)));
  };
  std::vector<Neighbour> neighbours;
  const auto add = [&](std::uint64_t other) {
    const Host host = host_of(other);
    neighbours.push_back({static_cast<std::uint32_t>(other), host.name,
                          ways_between(host_of(rank), host),
                          static_cast<std::uint16_t>(seat_of(other).port)});
  };
  if (rank > 0) add((rank - 1) / children_per_rank);
  for (std::uint64_t nth = 1; nth <= children_per_rank; ++nth)
    if (const std::uint64_t child = rank * children_per_rank + nth; child < ranks) add(child);
  return neighbours;
}

}  // namespace sluice::control
