#include <thread>

#include "dataplane/sockets/frame_reader.hpp"
#include "dataplane/sockets/stream/codec.hpp"
#include "dataplane/sockets/stream/compression_policy.hpp"
#include "tests/dataplane/rig.hpp"

namespace sluice::dataplane::sockets {
namespace {

using namespace std::chrono_literals;

void fill_with_ramp(std::span<std::byte> bytes) {
  for (std::size_t i = 0; i < bytes.size(); ++i)
    bytes[i] = static_cast<std::byte>(i / 8 >> i % 8 * 8);
}

std::string detail_of(Pair& pair) {
  return pair.reader.plane().describe(pair.peer.get()).at(0).detail;
}

TEST(Compression, GivesTheSameBytesHoweverTheyAreScattered) {
  for (const std::uint32_t compression : {SLUICE_COMPRESSION_LZ4, SLUICE_COMPRESSION_ZSTD}) {
    for (const std::uint32_t encryption : {SLUICE_ENCRYPTION_OFF, SLUICE_ENCRYPTION_REQUIRED}) {
      TestSubject subject = subject_of("sockets");
      subject.config.compression = compression;
      subject.config.encryption = encryption;
      Pair pair(subject, 6 * MiB);
      fill_with_ramp(pair.region.bytes.first(5 * MiB + 3));  // The rest does not shrink.
      pair.fetch_all();
      conformance::Ranges ranges;
      for (std::uint64_t i = 0; i < 3000; ++i) ranges.push_back({i * 2001, i % 1999});
      pair.fetch(ranges);
      pair.fetch({{3, 1}});
      EXPECT_TRUE(detail_of(pair).ends_with(std::string(" to 1 by ") + codec_name(compression)));
      EXPECT_LT(pair.reader.plane().bytes_received(pair.peer), 3 * MiB);
    }
  }
}

TEST(Compression, OffOnEitherSideWins) {
  const auto agreed = [](std::uint8_t reader, std::uint8_t writer, std::uint8_t leaves_host = 1) {
    return session_of({},
                      {.hello = {.offer = {0, reader, leaves_host}}, .writer_offer = {0, writer}})
        .compression;
  };
  EXPECT_EQ(agreed(SLUICE_COMPRESSION_OFF, SLUICE_COMPRESSION_LZ4), SLUICE_COMPRESSION_OFF);
  EXPECT_EQ(agreed(SLUICE_COMPRESSION_AUTO, SLUICE_COMPRESSION_OFF), SLUICE_COMPRESSION_OFF);
  EXPECT_EQ(agreed(SLUICE_COMPRESSION_ZSTD, SLUICE_COMPRESSION_AUTO, 0), SLUICE_COMPRESSION_ZSTD);
  EXPECT_EQ(agreed(SLUICE_COMPRESSION_AUTO, SLUICE_COMPRESSION_AUTO), SLUICE_COMPRESSION_AUTO);
  EXPECT_EQ(agreed(SLUICE_COMPRESSION_AUTO, SLUICE_COMPRESSION_AUTO, 0), SLUICE_COMPRESSION_OFF);
}

TEST(Compression, StartsByItselfWhenTheBytesLeaveSlowly) {
  TestSubject subject = subject_of("sockets");
  subject.config.encryption = SLUICE_ENCRYPTION_OFF;
  Pair pair(subject, MiB, {.blank = MiB});
  Caller caller(pair.writer.address(), {.encryption = SLUICE_ENCRYPTION_OFF, .leaves_host = 1});
  Wire& wire = caller.enter();
  Bytes request =
      copy_of(RequestHeader{.count = 200, .region = base::load<RegionKey>(pair.region.key).id});
  for (int i = 0; i < 200; ++i) base::append_value(request, Range{0, MiB});
  ASSERT_TRUE(wire.say(request));
  int plain_frames = 0;
  for (FrameHeader frame{}; (frame = wire.hear<FrameHeader>()).packed_size == 0; ++plain_frames) {
    Bytes body(frame.plain_size);
    wire.hear(body);
    std::this_thread::sleep_for(20ms);  // The slow link.
  }
  EXPECT_GT(plain_frames, 0);
}

TEST(Compression, AFrameThatLiesIsRefused) {
  const Bytes plain(1000);
  Bytes packed(plain.size());
  packed.resize(pack(SLUICE_COMPRESSION_LZ4, 8, plain, packed));
  const auto size = static_cast<std::uint32_t>(packed.size());
  const auto failure_for = [&](const FrameHeader& header) {
    const SocketPair sockets;
    send_some(sockets.far.get(), base::bytes_of(header));
    send_some(sockets.far.get(), packed);
    PlainStream stream(sockets.near.get());
    Buffer::Spares spares;
    Bytes room(2000);
    return conformance::failure_of([&] { FrameReader(stream, spares).receive_into(room); });
  };
  EXPECT_FALSE(failure_for({1000, size}));
  for (const FrameHeader header :
       {FrameHeader{0, 0}, {1000, 1000}, {1000, UINT32_MAX}, {longest_packed_frame + 1, size}})
    EXPECT_TRUE(is(failure_for(header), SLUICE_FAILED, "impossible size"));
  for (const FrameHeader header :
       {FrameHeader{999, size}, {1001, size}, {1000, size - 1}, {1000, 3}})
    EXPECT_TRUE(is(failure_for(header), SLUICE_FAILED, "does not unpack"));
}

CompressionPolicy on_a_slow_link() {
  CompressionPolicy policy;
  for (int look = 0; look < 2; ++look) {
    EXPECT_FALSE(policy.should_pack());
    policy.link_carried(250'000, 2ms);
  }
  EXPECT_TRUE(policy.should_pack());
  return policy;
}

TEST(CompressionPolicy, StopsOnceTheLinkIsFast) {
  CompressionPolicy policy = on_a_slow_link();
  policy.link_carried(2'500'000, 2ms);
  EXPECT_TRUE(policy.should_pack());
  policy.link_carried(2'500'000, 2ms);
  EXPECT_FALSE(policy.should_pack());
}

TEST(CompressionPolicy, StopsWhenTheSocketNoLongerFills) {
  CompressionPolicy policy = on_a_slow_link();
  for (int frame = 0; frame < 100; ++frame) policy.packed(256 * KiB, 128 * KiB, 200us);
  EXPECT_FALSE(policy.should_pack());
}

TEST(CompressionPolicy, SeldomTriesNoiseButNeverGivesUp) {
  CompressionPolicy policy = on_a_slow_link();
  int tries = 0;
  for (int frame = 0; frame < 1700; ++frame) {
    policy.link_carried(250'000, 2ms);
    tries += policy.should_pack() ? 1 : 0;
    if (policy.should_pack())
      policy.packed(256 * KiB, 250 * KiB, 200us);
    else
      policy.passed_over(256 * KiB);
  }
  EXPECT_NEAR(tries, 100, 5);
}

}  // namespace
}  // namespace sluice::dataplane::sockets
