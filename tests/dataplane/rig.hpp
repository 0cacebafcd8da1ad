// Stand-ins for a peer that breaks the rules of the sockets or shm plane.
#pragma once

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <future>

#include "dataplane/common/regions.hpp"
#include "dataplane/connection/handshake.hpp"
#include "dataplane/connection/socket.hpp"
#include "tools/conformance/reader.hpp"

namespace sluice::dataplane {

using conformance::Bytes;
using conformance::KiB;
using conformance::MiB;
using conformance::Pair;
using conformance::TestSubject;

TestSubject subject_of(const std::string& plane);
plugin::Secret stream_secret();

// Of either plane's address.
SocketAddress endpoint_in(ByteView address);

// One end of a connection, with calls that block.
class Wire {
 public:
  explicit Wire(base::Descriptor socket);
  static Wire to(const SocketAddress& endpoint);

  [[nodiscard]] int fd() const { return socket_.get(); }
  // False if the other side has hung up.
  bool say(ByteView bytes);
  template <base::Plain T>
  T hear() {
    T message;
    if (hear(base::writable_bytes_of(message)) != sizeof message)
      throw std::runtime_error("it hung up");
    return message;
  }
  // Fewer if the other side hangs up.
  std::size_t hear(std::span<std::byte> room);
  // True if the other side hangs up without another byte.
  bool hears_the_end();

 private:
  base::Descriptor socket_;
};

// A reader, by hand, that has sent its hello and heard the challenge.
struct Caller {
  explicit Caller(const Bytes& address, const Offer& offer = {});
  ReplyCode answer(const Proof& proof);
  // Answers as it should.
  Wire& enter();

  Wire wire;
  HandshakeTranscript transcript{};
  Reply challenge{};
};

// A listening socket with an address of the plane's, on which nothing happens by itself.
class MockWriter {
 public:
  explicit MockWriter(const std::string& plane);

  [[nodiscard]] const Bytes& address() const { return address_; }
  Wire accept();
  // Takes the next connection as far as the challenge.
  Wire challenge(const plugin::Secret& secret);
  Wire welcome();

 private:
  base::Descriptor listener_;
  Bytes address_;
};

// Why a read fails, in connect, at once or in its completion.
std::optional<Failure> failure_of_read(conformance::PlaneReader& reader, const Bytes& address,
                                       const Bytes& key, const conformance::Ranges& ranges);

// The same for 8 bytes from a mock, whose part `play` takes in another thread.
std::optional<Failure> failure_against(const TestSubject& subject, const MockWriter& mock,
                                       const std::function<void()>& play);

inline constexpr RegionKey mock_key{1, 8};

testing::AssertionResult is(const std::optional<Failure>& failure, sluice_status status,
                            std::string_view text);

template <base::Plain T>
Bytes copy_of(const T& message) {
  return {base::bytes_of(message).begin(), base::bytes_of(message).end()};
}

// Both ends of a connection, with calls that do not block.
struct SocketPair {
  SocketPair();
  base::Descriptor near;
  base::Descriptor far;
};

// Changes one of this process's soft limits during its life.
class Limit {
 public:
  Limit(int resource, rlim_t value);
  Limit(const Limit&) = delete;
  Limit& operator=(const Limit&) = delete;
  ~Limit();

  static Limit on_more_memory(std::size_t bytes);
  static Limit on_more_descriptors(int count);

 private:
  int resource_;
  rlimit previous_{};
};

}  // namespace sluice::dataplane
