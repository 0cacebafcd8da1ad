#include "dataplane/sockets/reader.hpp"

#include "dataplane/sockets/lane.hpp"
#include "dataplane/sockets/network.hpp"

namespace sluice::dataplane::sockets {
namespace {

using Segments = std::span<const sluice_segment>;

// One connection carries only its window in a round trip: 2 MiB in a channel of ssh, and at most
// 4 MiB under Linux's defaults. A lane for each 12 ms keeps that above 1 Gb/s.
constexpr std::chrono::milliseconds round_trip_per_lane{12};
constexpr std::size_t most_lanes = 12;
// A reader of many writer ranks has many connections anyway.
constexpr std::size_t most_extra_lanes_in_all = 16;
constexpr std::uint64_t stripe_size = 512 * base::KiB;
// What the first lane is given while the others are being dialled.
constexpr std::uint64_t head_start = 4 * base::MiB;

// What a context's peers share.
struct Commons {
  Workspace workspace;
  std::optional<SocketAddress> proxy;
  std::size_t extra_lanes = 0;
};

// All lanes to one writer. There is one, until much is wanted from far away.
class TcpPeer final : public plugin::Peer {
 public:
  TcpPeer(ReaderShared& shared, Commons& commons, const WriterAddress& address)
      : shared_(shared), commons_(commons), writer_(address.writer) {
    std::vector<SocketAddress> endpoints;
    endpoints.reserve(address.endpoints.size());
    for (const IpEndpoint& endpoint : worth_dialling(address.endpoints, commons.proxy.has_value()))
      endpoints.push_back(endpoint.resolve());
    lanes_.emplace_back(shared_, commons_.workspace, writer_).dial(endpoints, commons_.proxy);
  }
  ~TcpPeer() override { commons_.extra_lanes -= lanes_.size() - 1; }

  bool read(ByteView key, Segments segments, std::uint64_t token) override {
    return read_elements(key, segments, token, 0);
  }

  bool read_elements(ByteView key, Segments segments, std::uint64_t token,
                     std::uint64_t element_size) override {
    const RegionId region = checked_key(key, segments).id;
    lanes_.front().throw_if_broken();
    if (is_full()) return false;
    const auto read = std::make_shared<SharedRead>(shared_.completions, token);
    try {
      if (lanes_.size() == 1)
        lanes_.front().request(read, region, segments, element_size);
      else
        deal_out(read, region, segments, element_size);
      if (lanes_.size() == 1 && lanes_.front().reads().bytes_due() > 2 * stripe_size) add_lanes();
      read->accept();
    } catch (const std::exception&) {
      for (Lane& lane : lanes_) lane.break_off(current_failure());
      throw;
    }
    return true;
  }

  [[nodiscard]] std::uint64_t bytes_received() const noexcept override {
    std::uint64_t total = 0;
    for (const Lane& lane : lanes_) total += lane.total_received();
    return total;
  }

  [[nodiscard]] plugin::Finding describe() const override {
    plugin::Finding finding = lanes_.front().finding();
    if (const auto open = std::ranges::count_if(lanes_, &Lane::is_open); open > 1)
      finding.detail += ", in " + std::to_string(open) + " connections";
    return finding;
  }

 private:
  [[nodiscard]] bool is_full() const {
    const bool may_wait = lanes_.front().reads().bytes_due() >= head_start;
    return std::ranges::any_of(lanes_, [&](const Lane& lane) {
      const bool is_coming = &lane != &lanes_.front() && !lane.is_open() && !lane.is_broken();
      return lane.reads().full() || (is_coming && may_wait);
    });
  }

  // One that cannot be opened is done without.
  void add_lanes() {
    const Lane& first = lanes_.front();
    if (!first.is_open() || !first.session().leaves_host) return;
    const auto wanted =
        std::min<std::size_t>(1 + first.round_trip() / round_trip_per_lane, most_lanes);
    while (lanes_.size() < wanted && commons_.extra_lanes < most_extra_lanes_in_all) {
      Lane& lane = lanes_.emplace_back(shared_, commons_.workspace, writer_);
      ++commons_.extra_lanes;
      lane.dial({first.endpoint()}, commons_.proxy);
    }
  }

  void deal_out(const std::shared_ptr<SharedRead>& read, RegionId region, Segments segments,
                std::uint64_t element_size) {
    std::vector<sluice_segment> stripe;
    std::uint64_t room = stripe_size;
    const auto deal = [&] {
      lanes_.front().throw_if_broken();
      least_busy().request(read, region, stripe, element_size);
      stripe.clear();
      room = stripe_size;
    };
    for (sluice_segment rest : segments) {
      while (rest.length > 0) {
        if (room == 0) deal();
        const std::uint64_t length = std::min(rest.length, room);
        stripe.push_back({rest.offset, length, rest.destination});
        rest = {rest.offset + length, rest.length - length,
                static_cast<std::byte*>(rest.destination) + length};
        room -= length;
      }
    }
    deal();
  }

  Lane& least_busy() {
    return *std::ranges::min_element(lanes_, {}, [](const Lane& lane) {
      return lane.is_open() ? lane.reads().bytes_due() : UINT64_MAX;
    });
  }

  ReaderShared& shared_;
  Commons& commons_;
  Identity writer_;
  std::list<Lane> lanes_;
};

class TcpReader final : public ReaderContext {
 public:
  explicit TcpReader(const plugin::Config& config)
      : ReaderContext(config), commons_{.proxy = proxy_in(config)}, own_(rail_addresses(config)) {}

  std::unique_ptr<plugin::Peer> connect(ByteView address) override {
    return std::make_unique<TcpPeer>(shared_, commons_, WriterAddress::parse(address));
  }
  std::uint32_t count_rails(ByteView address) override {
    const std::size_t rails = rails_among(WriterAddress::parse(address).endpoints, own_).size();
    return shared_.config.host_ranks > 0 && shared_.config.host_ranks < rails ? rails : 0;
  }

  std::unique_ptr<plugin::Peer> connect_rail(ByteView address, std::uint32_t rail) override {
    WriterAddress writer = WriterAddress::parse(address);
    const std::vector<IpEndpoint> rails = rails_among(writer.endpoints, own_);
    if (rail >= rails.size()) throw Failure(SLUICE_INVALID, "there is no such rail");
    writer.endpoints = {rails[rail]};
    return std::make_unique<TcpPeer>(shared_, commons_, writer);
  }

  [[nodiscard]] std::vector<plugin::Finding> describe() const override {
    return {{SLUICE_FINDING_CHOSEN, "TCP", "tries all of a writer's addresses side by side"}};
  }

 private:
  Commons commons_;
  std::vector<base::InterfaceAddress> own_;
};

}  // namespace

std::unique_ptr<plugin::Context> open_reader(const plugin::Config& config) {
  port_range_in(config);  // Only a writer uses it, but a mistake is one on both sides.
  return std::make_unique<TcpReader>(config);
}

}  // namespace sluice::dataplane::sockets
