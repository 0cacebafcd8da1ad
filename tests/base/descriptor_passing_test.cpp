#include "base/descriptor_passing.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/socket.h>

#include "base/mapping.hpp"

namespace sluice::inline base {
namespace {

class DescriptorPassing : public testing::Test {
 protected:
  void SetUp() override {
    std::array<int, 2> ends{};
    ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), 0);
    sender_ = Descriptor(ends[0]);
    receiver_ = Descriptor(ends[1]);
  }

  ssize_t send(int fd) { return send_with_descriptor(sender_.get(), bytes_of('m'), fd); }
  ReceivedMessage receive() {
    return receive_with_descriptor(receiver_.get(), writable_bytes_of(letter_));
  }

  Descriptor sender_;
  Descriptor receiver_;
  char letter_ = 0;
};

TEST_F(DescriptorPassing, AFileArrivesClosedOnExec) {
  ASSERT_EQ(send(create_sealed_file("test", 42).get()), 1);
  const ReceivedMessage message = receive();
  EXPECT_EQ(letter_, 'm');
  EXPECT_EQ(sealed_size(message.descriptor.get()), 42U);
  EXPECT_EQ(fcntl(message.descriptor.get(), F_GETFD), FD_CLOEXEC);
}

TEST_F(DescriptorPassing, AMessageMayComeAlone) {
  ASSERT_EQ(send(-1), 1);
  const ReceivedMessage message = receive();
  EXPECT_EQ(message.size, 1);
  EXPECT_FALSE(message.descriptor || message.descriptor_dropped);
}

TEST_F(DescriptorPassing, AFailureLeavesItsErrno) {
  EXPECT_TRUE(receive().size == -1 && errno == EAGAIN);
  receiver_ = {};
  EXPECT_TRUE(send(-1) == -1 && errno == EPIPE);
}

}  // namespace
}  // namespace sluice::inline base
