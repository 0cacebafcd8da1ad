#include "control/link/ordered_channel.hpp"

#include <sys/resource.h>

#include "tests/support/unit.hpp"

namespace sluice::test {
namespace {

using control::OrderedChannel;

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

TEST(OrderedChannel, KeepsOrderWhicheverWayMessagesGo) {
  std::uint64_t by_socket = 0;
  std::uint64_t all = 0;
  for_all([&] {
    OrderedChannel reader;
    OrderedChannel writer;
    join_by_ring(reader, writer);
    std::deque<Bytes> socket;
    std::deque<Bytes> expected;
    const auto check = [&](ByteView message) {
      ENSURE(same_bytes(message, expected.front()));
      expected.pop_front();
    };
    for (int events = 0; events < 30 || !expected.empty(); ++events) {
      if (events < 30 && one_in(2)) {
        expected.emplace_back(pick(0, one_in(3) ? 90'000 : 200), std::byte(++all));
        writer.send(expected.back(), false, [&](ByteView number, ByteView message) {
          append(socket.emplace_back(number.begin(), number.end()), message);
          ++by_socket;
        });
      } else if (!socket.empty() && (events >= 30 || one_in(2))) {
        reader.frame_arrived(socket.front(), check);
        socket.pop_front();
      } else {
        reader.drain_ring(check);
      }
    }
  });
  EXPECT_GT(by_socket, all / 20);
  EXPECT_LT(by_socket, all / 2);
}

TEST(OrderedChannel, RingsTheBellOnlyWhenItMust) {
  OrderedChannel reader;
  OrderedChannel writer;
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

TEST(OrderedChannel, RefusesAFrameOutOfSequence) {
  EXPECT_TRUE(fails_with(ErrorCode::protocol, "sequence", [] {
    OrderedChannel().frame_arrived(bytes_of(std::uint64_t{1}), [](ByteView) {});
  }));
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
