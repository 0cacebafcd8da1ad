#include <netinet/in.h>
#include <netinet/tcp.h>

#include "dataplane/sockets/framing.hpp"
#include "dataplane/sockets/network.hpp"
#include "tests/dataplane/rig.hpp"

namespace sluice::dataplane::sockets {
namespace {

class Sockets : public testing::Test {
 protected:
  std::optional<Failure> failure_to_open() {
    return conformance::failure_of([&] { const conformance::PlaneWriter writer(subject_); });
  }

  TestSubject subject_ = subject_of("sockets");
};

Bytes request_for(const conformance::TestRegion& region, const std::vector<Range>& ranges) {
  Bytes bytes = copy_of(RequestHeader{.count = static_cast<std::uint16_t>(ranges.size()),
                                      .region = base::load<RegionKey>(region.key).id});
  for (const Range& range : ranges) base::append_value(bytes, range);
  return bytes;
}

TEST_F(Sockets, ARequestInThePlaceOfTheProofGetsNoByte) {
  Pair pair(subject_, KiB);
  Caller caller(pair.writer.address());
  EXPECT_EQ(caller.answer(base::load<Proof>(request_for(pair.region, {{0, KiB}}))),
            ReplyCode::denied);
  EXPECT_TRUE(caller.wire.hears_the_end());
}

TEST_F(Sockets, ARangeOutsideTheRegionGivesOnlyZeros) {
  Pair pair(subject_, KiB);
  Caller caller(pair.writer.address());
  Wire& wire = caller.enter();
  for (const std::uint64_t offset : {KiB - 7, KiB, ~std::uint64_t{3}}) {
    ASSERT_TRUE(wire.say(request_for(pair.region, {{offset, 8}})));
    EXPECT_EQ(wire.hear<std::uint64_t>(), 0U);
    EXPECT_EQ(wire.hear<Trailer>().code, ResponseCode::outside_region);
  }
}

TEST_F(Sockets, ARequestMayArriveByteByByte) {
  Pair pair(subject_, KiB);
  Caller caller(pair.writer.address());
  Wire& wire = caller.enter();
  tune_connection(wire.fd(), {});
  for (const std::byte byte : request_for(pair.region, {{16, 8}})) {
    ASSERT_TRUE(wire.say({&byte, 1}));
    pair.fetch({});
  }
  EXPECT_EQ(wire.hear<std::uint64_t>(), base::load<std::uint64_t>(pair.region.bytes.subspan(16)));
  EXPECT_EQ(wire.hear<Trailer>().code, ResponseCode::served);
}

TEST_F(Sockets, ARequestPastALimitEndsTheConnectionAtOnce) {
  Pair pair(subject_, KiB);
  const Limit cap = Limit::on_more_memory(32 * MiB);
  for (const Bytes& request :
       {copy_of(RequestHeader{.mark = 0}), copy_of(RequestHeader{.count = most_ranges + 1}),
        request_for(pair.region, {{0, longest_range + 1}})}) {
    Caller caller(pair.writer.address());
    ASSERT_TRUE(caller.enter().say(request));
    EXPECT_TRUE(caller.wire.hears_the_end());
  }
  pair.fetch_all();
}

TEST_F(Sockets, AReaderThatAsksAndNeverListensCostsLittle) {
  Pair pair(subject_, MiB);
  Caller caller(pair.writer.address());
  Wire& wire = caller.enter();
  const Bytes gibibyte = request_for(pair.region, std::vector<Range>(most_ranges, {0, MiB}));
  const Limit cap = Limit::on_more_memory(32 * MiB);
  while (send(wire.fd(), gibibyte.data(), gibibyte.size(), MSG_DONTWAIT | MSG_NOSIGNAL) ==
         std::ssize(gibibyte))
    pair.fetch({});
  pair.fetch_all();
  EXPECT_EQ(wire.hear<std::uint64_t>(), base::load<std::uint64_t>(pair.region.bytes));
}

TEST_F(Sockets, ARegionThatGoesInMidAnswerFailsOnlyItsOwnRead) {
  for (const bool in_memfd : {true, false}) {
    Pair pair(subject_, MiB, {.in_memfd = in_memfd});
    const conformance::TestRegion& other = pair.writer.expose(KiB);
    const auto& first = pair.reader.start(pair.peer, other.key, all_of(other));
    const auto& doomed = pair.reader.start(pair.peer, pair.region.key, {48, {0, MiB}});
    const auto& last = pair.reader.start(pair.peer, other.key, all_of(other));
    pair.reader.await([&] { return first.ended; }, "the first read");
    pair.writer.retire(pair.region);
    pair.reader.await_completions();
    EXPECT_TRUE(is(doomed.failure, SLUICE_INVALID, "has dropped it"));
    last.verify(other.bytes);
  }
}

TEST_F(Sockets, AWrongTrailerIsNeverASuccess) {
  for (const Trailer trailer : {Trailer{1, ResponseCode::served}, Trailer{0, ResponseCode{}}}) {
    MockWriter mock("sockets");
    const auto play = [&] {
      Wire wire = mock.welcome();
      wire.hear<RequestHeader>();
      wire.say(Bytes(wire.hear<Range>().length));
      wire.say(base::bytes_of(trailer));
    };
    EXPECT_TRUE(is(failure_against(subject_, mock, play), SLUICE_FAILED, "garbage"));
  }
}

TEST_F(Sockets, SilentAndStrangeAddressesDelayNothing) {
  subject_.config.peer_timeout = std::chrono::hours(1);
  Pair pair(subject_, KiB);
  const MockWriter silent("sockets");
  const conformance::PlaneWriter other_rank(subject_);
  WriterAddress address = WriterAddress::parse(pair.writer.address());
  for (const Bytes& decoy : {silent.address(), other_rank.address()})
    address.endpoints.insert(address.endpoints.begin(), WriterAddress::parse(decoy).endpoints[0]);
  pair.reader.fetch(pair.reader.connect(address.serialize()), pair.region, all_of(pair.region));
}

TEST_F(Sockets, AFailureGivesEachAddressesReason) {
  Pair pair(subject_, KiB);
  WriterAddress address = WriterAddress::parse(pair.writer.address());
  address.writer = new_identity(protocol);
  const auto failure = failure_of_read(pair.reader, address.serialize(), pair.region.key, {});
  for (const IpEndpoint& endpoint : address.endpoints)
    EXPECT_TRUE(is(failure, SLUICE_PEER_LOST, endpoint.resolve().name + " (another writer"));
}

TEST_F(Sockets, EachAdvertisedAddressWorksAlone) {
  Pair pair(subject_, KiB);
  const WriterAddress address = WriterAddress::parse(pair.writer.address());
  for (const IpEndpoint& endpoint : address.endpoints) {
    EXPECT_TRUE(endpoint.host().is_loopback()) << endpoint.host().text();
    const auto& peer = pair.reader.connect(WriterAddress{address.writer, {endpoint}}.serialize());
    pair.reader.fetch(peer, pair.region, all_of(pair.region));
    EXPECT_EQ(pair.reader.plane().describe(peer.get()).at(0).detail,
              "to " + endpoint.resolve().name + ", not encrypted, not compressed");
  }
}

TEST_F(Sockets, LoopbackIsNotPaced) {
  MockWriter mock("sockets");
  const Wire caller = Wire::to(endpoint_in(mock.address()));
  std::array<char, 17> algorithm{};
  socklen_t size = algorithm.size() - 1;
  ASSERT_EQ(getsockopt(mock.accept().fd(), IPPROTO_TCP, TCP_CONGESTION, algorithm.data(), &size),
            0);
  EXPECT_STREQ(algorithm.data(), "reno");
}

TEST_F(Sockets, ADamagedAddressIsInvalid) {
  const WriterAddress sound = WriterAddress::parse(MockWriter("sockets").address());
  Bytes cut = sound.serialize();
  cut.pop_back();
  for (const Bytes& damaged :
       {cut, WriterAddress{sound.writer, {}}.serialize(),
        WriterAddress{sound.writer, {{5, 1}}}.serialize(),
        WriterAddress{sound.writer, {most_endpoints + 1, sound.endpoints[0]}}.serialize()})
    EXPECT_TRUE(is(conformance::failure_of([&] { WriterAddress::parse(damaged); }), SLUICE_INVALID,
                   "damaged"));
}

TEST_F(Sockets, AnUnknownInterfaceListsTheKnownOnes) {
  subject_.config.network_interface = "nosuch0";
  EXPECT_TRUE(is(failure_to_open(), SLUICE_INVALID, "NetworkInterface=nosuch0"));
  EXPECT_TRUE(is(failure_to_open(), SLUICE_INVALID, " lo"));
}

TEST_F(Sockets, DataInterfaceCountsOnlyIfItIsANetworkInterface) {
  for (const plugin::Config& config : {plugin::Config{.data_interface = "lo"},
                                       {.network_interface = "lo", .data_interface = "mlx5_0"}})
    for (const base::InterfaceAddress& local : local_addresses(config))
      EXPECT_EQ(local.interface, "lo");
}

TEST_F(Sockets, PortRangeIsKeptAndNamedWhenFull) {
  const MockWriter squatter("sockets");
  const int taken = WriterAddress::parse(squatter.address()).endpoints[0].port;
  subject_.config.options = {{"portrange", std::to_string(taken)}};
  EXPECT_TRUE(
      is(failure_to_open(), SLUICE_EXHAUSTED, "sockets.PortRange=" + std::to_string(taken)));

  subject_.config.options = {{"portrange", fmt::format("{}-{}", taken, taken + 200)}};
  const int port =
      WriterAddress::parse(conformance::PlaneWriter(subject_).address()).endpoints[0].port;
  EXPECT_GT(port, taken);
  EXPECT_LE(port, taken + 200);
}

TEST_F(Sockets, ABadPortRangeIsInvalid) {
  for (const char* text : {"", "0", "-", "9-8", "1-65536", "5-", "-5", "1-2-3", "x", "5 "}) {
    subject_.config.options = {{"portrange", text}};
    EXPECT_TRUE(is(failure_to_open(), SLUICE_INVALID, "such as 50000-50099")) << text;
  }
}

}  // namespace
}  // namespace sluice::dataplane::sockets
