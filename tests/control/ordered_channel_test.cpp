#include "control/link/ordered_channel.hpp"

#include <sys/resource.h>

#include "control/rendezvous/contact.hpp"
#include "tests/support/unit.hpp"

namespace sluice::test {
namespace {

using control::Frame;
using control::FrameHeader;
using control::FrameKind;
using control::OrderedChannel;

Bytes frame_of(const FrameHeader& header, ByteView body = {}) {
  Bytes frame;
  append_value(frame, header);
  append(frame, body);
  return frame;
}

constexpr auto discard = [](ByteView /*message*/) {};

void join_by_ring(OrderedChannel& reader, OrderedChannel& writer) {
  control::RingListener door;
  const control::Key token{std::byte{7}};
  reader.use(control::Ring::connect_to(door.name(), token).value());
  door.answer([&](const control::Key& shown, control::Ring ring) {
    EXPECT_EQ(shown, token);
    writer.use(std::move(ring));
  });
}

bool rings(const control::Ring& ring) {
  pollfd bell{ring.bell(), POLLIN, 0};
  return poll(&bell, 1, 0) == 1;
}

TEST(OrderedChannel, KeepsOrderWhicheverWayMessagesGoAndHoweverOftenConnectionsBreak) {
  std::uint64_t by_socket = 0;
  std::uint64_t all = 0;
  for_all([&] {
    OrderedChannel reader(MiB);
    OrderedChannel writer(MiB);
    join_by_ring(reader, writer);
    std::deque<Bytes> socket;
    std::deque<Bytes> expected;
    const auto transmit = [&](const FrameHeader& header, ByteView body) {
      socket.push_back(frame_of(header, body));
    };
    const auto check = [&](ByteView message) {
      ENSURE(same_bytes(message, expected.front()));
      expected.pop_front();
    };
    const auto acknowledge = [&] {
      writer.frame_arrived(Frame(frame_of(reader.header(FrameKind::beat))), discard);
    };
    for (int events = 0; events < 30 || !expected.empty(); ++events) {
      if (events < 30 && one_in(2)) {
        expected.emplace_back(pick(0, one_in(3) ? 90'000 : 200), std::byte(++all));
        const std::size_t before = socket.size();
        writer.send(expected.back(), false, transmit);
        by_socket += socket.size() > before ? 1 : 0;
      } else if (events < 30 && one_in(4)) {
        acknowledge();
      } else if (events < 30 && one_in(4)) {
        socket.resize(pick(0, socket.size()));
        writer.resend(transmit);
      } else if (!socket.empty() && (events >= 30 || one_in(2))) {
        reader.frame_arrived(Frame(socket.front()), check);
        socket.pop_front();
      } else {
        reader.drain_ring(check);
      }
    }
    acknowledge();
    ENSURE(writer.is_acknowledged());
  });
  EXPECT_GT(by_socket, all / 20);
  EXPECT_LT(by_socket, all / 2);
}

TEST(OrderedChannel, ResendsOnlyWhatIsMissingOfALargeMessage) {
  OrderedChannel reader(MiB);
  OrderedChannel writer(MiB);
  int pieces = 0;
  writer.send(Bytes(10 * control::largest_piece), false,
              [&](const FrameHeader& header, ByteView body) {
                if (++pieces <= 7) reader.frame_arrived(Frame(frame_of(header, body)), discard);
              });
  writer.frame_arrived(Frame(frame_of(reader.header(FrameKind::beat))), discard);
  EXPECT_FALSE(writer.is_acknowledged());
  std::size_t resent = 0;
  writer.resend([&](const FrameHeader& /*header*/, ByteView body) { resent += body.size(); });
  EXPECT_EQ(resent, 3 * control::largest_piece);
}

TEST(OrderedChannel, RingsTheBellOnlyWhenItMust) {
  OrderedChannel reader(MiB);
  OrderedChannel writer(MiB);
  join_by_ring(reader, writer);
  ASSERT_TRUE(reader.ring()->push(0, {}, /*urgent=*/false));
  EXPECT_FALSE(rings(*writer.ring()));
  ASSERT_TRUE(reader.ring()->push(1, {}, /*urgent=*/true));
  EXPECT_TRUE(rings(*writer.ring()));
  writer.ring()->quiet_bell();
  EXPECT_FALSE(rings(*writer.ring()));
  writer.ring()->set_asleep(true);
  ASSERT_TRUE(reader.ring()->push(2, {}, /*urgent=*/false));
  EXPECT_TRUE(rings(*writer.ring()));
}

TEST(OrderedChannel, RefusesFramesThatMakeNoSense) {
  const auto refuses = [](const char* reason, const Bytes& frame) {
    return fails_with(ErrorCode::protocol, reason,
                      [&] { OrderedChannel(8).frame_arrived(Frame(frame), discard); });
  };
  EXPECT_TRUE(refuses("header", Bytes(8)));
  EXPECT_TRUE(refuses("kind", frame_of({FrameKind{99}, 0, 0})));
  EXPECT_TRUE(refuses("sequence", frame_of({FrameKind::last_piece, 1, 0})));
  EXPECT_TRUE(refuses("never sent", frame_of({FrameKind::beat, 0, 1})));
  EXPECT_TRUE(refuses("too large", frame_of({FrameKind::piece, 0, 0}, Bytes(9))));
}

TEST(OrderedChannel, TheDoorOutlastsAShortageOfDescriptors) {
  control::RingListener door;
  int arrivals = 0;
  const auto count = [&](const control::Key& /*token*/, control::Ring /*ring*/) { ++arrivals; };
  const auto ring = control::Ring::connect_to(door.name(), {});
  door.answer(count);

  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit none{0, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &none), 0);
  door.answer(count);
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &usual), 0);

  const auto later_ring = control::Ring::connect_to(door.name(), {});
  door.answer(count);
  EXPECT_EQ(arrivals, 2);
}

TEST(OrderedChannel, HasNoRingWhereThereIsNoDoor) {
  EXPECT_FALSE(control::Ring::connect_to("sluice-ring-" + control::random_name(), {}));
}

}  // namespace
}  // namespace sluice::test
