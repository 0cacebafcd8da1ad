#include "tests/dataplane/rig.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <fstream>

#include "dataplane/shm/address.hpp"
#include "dataplane/sockets/framing.hpp"
#include "dataplane/sockets/network.hpp"
#include "tests/conformance/subject.hpp"

namespace sluice::dataplane {
namespace {

// A thread's first malloc would reserve 64 MiB for an arena, at any moment, and so upset a limit
// that is measured from what the process has. A sanitizer refuses this, and has no such arenas.
// NOLINTNEXTLINE(concurrency-mt-unsafe): there is no thread yet.
[[maybe_unused]] const int one_arena = mallopt(M_ARENA_MAX, 1);

void make_blocking(int socket) {
  checked(fcntl(socket, F_SETFL, 0), "fcntl");
  const timeval patience{30, 0};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    checked(setsockopt(socket, SOL_SOCKET, option, &patience, sizeof patience), "setsockopt");
}

}  // namespace

TestSubject subject_of(const std::string& plane) {
  return test::subject_on_loopback(SLUICE_PLANE_DIR "/libsluice_plane_" + plane + ".so");
}

plugin::Secret stream_secret() { return conformance::config_for({}, SLUICE_ROLE_WRITER).secret; }

SocketAddress endpoint_in(ByteView address) {
  return base::load<Protocol>(address) == shm::protocol
             ? shm::WriterAddress::parse(address).endpoint()
             : sockets::WriterAddress::parse(address).endpoints.front().resolve();
}

Wire::Wire(base::Descriptor socket) : socket_(std::move(socket)) { make_blocking(fd()); }

Wire Wire::to(const SocketAddress& endpoint) {
  Wire wire(open_socket(endpoint.family()));
  checked(connect(wire.fd(), endpoint.address(), endpoint.size), "connect");
  return wire;
}

bool Wire::say(ByteView bytes) {
  return send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

std::size_t Wire::hear(std::span<std::byte> room) {
  const ssize_t size = recv(fd(), room.data(), room.size(), MSG_WAITALL);
  return size < 0 && errno == ECONNRESET ? 0 : checked(size, "recv");
}

bool Wire::hears_the_end() {
  std::array<std::byte, 1> room{};
  return hear(room) == 0;
}

Caller::Caller(const Bytes& address, const Offer& offer) : wire(Wire::to(endpoint_in(address))) {
  const Hello hello{base::load<Identity>(address), {}, offer};
  EXPECT_TRUE(wire.say(base::bytes_of(hello)));
  challenge = wire.hear<Reply>();
  EXPECT_EQ(challenge.code, ReplyCode::challenge);
  transcript = {hello, challenge.nonce, endpoint_in(address).bytes, challenge.offer};
}

ReplyCode Caller::answer(const Proof& proof) {
  EXPECT_TRUE(wire.say(proof));
  return wire.hear<Reply>().code;
}

Wire& Caller::enter() {
  EXPECT_EQ(answer(prove(stream_secret(), Prover::reader, transcript)), ReplyCode::welcome);
  return wire;
}

MockWriter::MockWriter(const std::string& plane) {
  if (plane == "shm") {
    address_ = copy_of(shm::WriterAddress{new_identity(shm::protocol), shm::Locality::here()});
    const SocketAddress endpoint = endpoint_in(address_);
    listener_ = open_socket(AF_UNIX);
    checked(bind(listener_.get(), endpoint.address(), endpoint.size), "bind");
    checked(listen(listener_.get(), SOMAXCONN), "listen");
  } else {
    sockets::IpEndpoint endpoint =
        sockets::IpEndpoint::of(sockets::local_addresses({.network_interface = "lo"})[0].address);
    listener_ = listen_on(endpoint.host(), {});
    endpoint.port = base::IpPort::of(local_end_of(listener_.get()).address()).port;
    address_ = sockets::WriterAddress{new_identity(sockets::protocol), {endpoint}}.serialize();
  }
  make_blocking(listener_.get());
}

Wire MockWriter::accept() {
  return Wire(base::Descriptor(checked(::accept(listener_.get(), nullptr, nullptr), "accept")));
}

Wire MockWriter::challenge(const plugin::Secret& secret) {
  Wire wire = accept();
  const HandshakeTranscript transcript{wire.hear<Hello>(), {}, endpoint_in(address_).bytes};
  EXPECT_TRUE(wire.say(base::bytes_of(Reply{.protocol = base::load<Protocol>(address_),
                                            .code = ReplyCode::challenge,
                                            .proof = prove(secret, Prover::writer, transcript)})));
  return wire;
}

Wire MockWriter::welcome() {
  Wire wire = challenge(stream_secret());
  wire.hear<Proof>();
  EXPECT_TRUE(wire.say(base::bytes_of(Reply{base::load<Protocol>(address_), ReplyCode::welcome})));
  return wire;
}

std::optional<Failure> failure_of_read(conformance::PlaneReader& reader, const Bytes& address,
                                       const Bytes& key, const conformance::Ranges& ranges) {
  try {
    conformance::PeerHandle& peer = reader.connect(address);
    const conformance::CheckedRead& transfer = reader.start(peer, key, ranges);
    reader.await_completions();
    peer.reset();
    return transfer.failure;
  } catch (const Failure& failure) {
    return failure;
  }
}

std::optional<Failure> failure_against(const TestSubject& subject, const MockWriter& mock,
                                       const std::function<void()>& play) {
  std::future<void> played = std::async(std::launch::async, play);
  conformance::PlaneReader reader(subject);
  auto failure = failure_of_read(reader, mock.address(), copy_of(mock_key), {{0, mock_key.length}});
  played.get();
  return failure;
}

testing::AssertionResult is(const std::optional<Failure>& failure, sluice_status status,
                            std::string_view text) {
  if (!failure) return testing::AssertionFailure() << "it succeeded";
  const bool says_so = std::string_view(failure->what()).find(text) != std::string_view::npos;
  return testing::AssertionResult(failure->status() == status && says_so)
         << conformance::name_of(failure->status()) << ": " << failure->what();
}

SocketPair::SocketPair() {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), "socketpair");
  near = base::Descriptor(ends[0]);
  far = base::Descriptor(ends[1]);
}

Limit::Limit(int resource, rlim_t value) : resource_(resource) {
  checked(getrlimit(resource, &previous_), "getrlimit");
  const rlimit changed{value, previous_.rlim_max};
  checked(setrlimit(resource, &changed), "setrlimit");
}

Limit::~Limit() { EXPECT_EQ(setrlimit(resource_, &previous_), 0); }

Limit Limit::on_more_memory(std::size_t bytes) {
  std::size_t pages = 0;
  EXPECT_TRUE(std::ifstream("/proc/self/statm") >> pages);
  return {RLIMIT_AS, pages * getpagesize() + bytes};
}

// The limit is on a descriptor's number, and the lowest free numbers come first.
Limit Limit::on_more_descriptors(int count) {
  int limit = 0;
  for (;; ++limit)
    if (fcntl(limit, F_GETFD) < 0 && count-- == 0) break;
  return {RLIMIT_NOFILE, static_cast<rlim_t>(limit)};
}

}  // namespace sluice::dataplane
