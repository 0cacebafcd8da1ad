// The sockets plane's framing. The real acceptor, connection and pending reads get any bytes, in
// any pieces, over socket pairs. Addresses are only parsed, never dialed.
#include <sys/socket.h>

#include <algorithm>

#include "base/random.hpp"
#include "dataplane/connection/acceptor.hpp"
#include "dataplane/sockets/address.hpp"
#include "dataplane/sockets/frame_reader.hpp"
#include "dataplane/sockets/pending_reads.hpp"
#include "dataplane/sockets/reader_connection.hpp"
#include "dataplane/sockets/stream/codec.hpp"
#include "tests/fuzz/target.hpp"

namespace sluice::fuzz {
namespace {

using namespace dataplane;
using namespace dataplane::sockets;
using base::Bytes;

// The first event's kind picks the subject.
enum Subject : unsigned { writer, reader, handshake, address, frames, subjects };

// Ids are random, so an input spells them with these.
constexpr std::string_view region_alias = "<region>";
constexpr std::string_view identity_alias = "<the identity of the one writer>";

Input as_input(std::string_view text) { return std::as_bytes(std::span(text)); }

Bytes with_alias_resolved(Bytes bytes, std::string_view alias, ByteView value) {
  for (std::size_t at = 0; (at = text_of(bytes).find(alias, at)) != std::string_view::npos; ++at)
    std::memcpy(&bytes[at], value.data(), alias.size());
  return bytes;
}

struct SocketPair {
  SocketPair() {
    std::array<int, 2> ends{};
    base::checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), "socketpair");
    near = base::Descriptor(ends[0]);
    far = base::Descriptor(ends[1]);
  }
  base::Descriptor near;
  base::Descriptor far;
};

constexpr std::size_t most_heard = 40'000;

// What a writer owes for these requests, worked out the plain way.
Bytes answers_to(ByteView requests, RegionId id, ByteView region) {
  Bytes answers;
  while (requests.size() >= sizeof(RequestHeader) && answers.size() < most_heard) {
    const auto header = base::load<RequestHeader>(requests);
    const std::size_t size = sizeof header + header.count * sizeof(Range);
    if (header.mark != RequestHeader::expected_mark || requests.size() < size) break;
    std::vector<Range> ranges;
    for (std::size_t at = sizeof header; at < size; at += sizeof(Range))
      ranges.push_back(base::load<Range>(requests.subspan(at)));
    ResponseCode code = header.region == id ? ResponseCode::served : ResponseCode::no_such_region;
    for (const auto [offset, length] : ranges)
      if (header.region == id &&
          (std::max(offset, length) > region.size() || offset + length > region.size()))
        code = ResponseCode::outside_region;
    for (const auto [offset, length] : ranges) {
      if (code == ResponseCode::served)
        answers.insert(answers.end(), region.begin() + offset, region.begin() + offset + length);
      else if (answers.size() < most_heard)
        answers.resize(answers.size() + std::min<std::uint64_t>(length, most_heard));
    }
    base::append_value(answers, Trailer{header.sequence, code});
    requests = requests.subspan(size);
  }
  return answers;
}

void test_writer(const std::vector<Event>& events) {
  static Reactor reactor;
  static Workspace workspace;
  static Bytes memory = [] {
    Bytes bytes(3000);
    base::fill_random(bytes);
    return bytes;
  }();
  RegionTable regions;
  const auto region = regions.add({.address = memory.data(), .length = memory.size(), .fd = -1});
  const RegionId id = base::load<RegionKey>(region->key()).id;
  SocketPair pair;
  set_option(pair.far.get(), SOL_SOCKET, SO_SNDBUF, 4096);  // So that answers are sent in parts.
  TcpReaderConnection connection(reactor, std::move(pair.far), {}, regions, workspace, [] {});
  Bytes said;
  static Bytes heard(most_heard);
  std::size_t heard_size = 0;
  bool dropped = false;
  try {
    for (const Event& event : events) {
      const Bytes bytes = with_alias_resolved(event.bytes, region_alias, base::bytes_of(id));
      const std::size_t sent = send_some(pair.near.get(), bytes);
      said.insert(said.end(), bytes.begin(), bytes.begin() + sent);
      for (std::size_t more = 1; more > 0 && heard_size < most_heard; heard_size += more) {
        connection.advance();
        more = receive_some(pair.near.get(), std::span(heard).subspan(heard_size));
      }
    }
  } catch (const Failure& failure) {
    expect(failure.status() == SLUICE_INVALID, "bad requests are invalid");
    dropped = true;
  }
  reactor.poll();
  const Bytes owed = answers_to(said, id, memory);
  expect(heard_size <= owed.size() &&
             std::equal(heard.data(), heard.data() + heard_size, owed.begin()),
         "a writer sends only what was asked for, and is allowed");
  if (!dropped && said.size() < longest_request && heard_size < most_heard)
    expect(heard_size == owed.size(), "a writer answers every whole request");
}

// Three reads, whose lengths fall on both sides of what is packed.
constexpr std::array<std::size_t, 3> read_lengths{5, 0, 600};

void test_reader(const std::vector<Event>& events) {
  static IoVector io_vector;
  Completions completions;
  PendingReads reads;
  std::array<Bytes, read_lengths.size()> destinations;
  std::array<sluice_segment, read_lengths.size()> segments{};
  for (std::size_t i = 0; i < segments.size(); ++i) {
    destinations[i].resize(read_lengths[i]);
    segments[i] = {0, read_lengths[i], destinations[i].data()};
    const auto read = std::make_shared<SharedRead>(completions, i);
    reads.add(read, 1, std::span(segments).subspan(i, 1));
    read->accept();
  }
  const SocketPair pair;
  PlainStream stream(pair.far.get());
  Bytes said;
  try {
    for (const Event& event : events) {
      const std::size_t sent = send_some(pair.near.get(), event.bytes);
      said.insert(said.end(), event.bytes.begin(), event.bytes.begin() + sent);
      reads.receive(stream, io_vector);
    }
  } catch (const Failure& failure) {
    expect(failure.status() == SLUICE_FAILED, "a bad answer is a failure");
  }
  reads.fail_all({SLUICE_CANCELED, ""});

  std::array<sluice_completion, read_lengths.size() + 1> room{};
  expect(completions.take(room) == segments.size(), "each read completes once");
  Bytes faithful;
  for (std::uint32_t i = 0; i < segments.size(); ++i) {
    const std::size_t start = faithful.size();
    faithful.insert(faithful.end(), destinations[i].begin(), destinations[i].end());
    base::append_value(faithful, Trailer{i, ResponseCode::served});
    const bool was_served = said.size() >= faithful.size() &&
                            std::equal(faithful.begin() + start, faithful.end(), &said[start]);
    expect(room[i].token == i && (room[i].status != SLUICE_OK || was_served),
           "a read succeeds only with the bytes that were served");
  }
}

// What these frames hold, worked out the plain way, up to the first that is bad or cut short.
Bytes contents_of(ByteView framed) {
  Bytes contents;
  while (framed.size() >= sizeof(FrameHeader) && contents.size() < most_heard) {
    const auto [plain, packed] = base::load<FrameHeader>(framed);
    framed = framed.subspan(sizeof(FrameHeader));
    const ByteView body =
        framed.first(std::min<std::size_t>(packed ? packed : plain, framed.size()));
    framed = framed.subspan(body.size());
    if (packed >= plain || (packed != 0 && (plain > longest_packed_frame || body.size() < packed)))
      break;
    Bytes unpacked(packed != 0 ? plain : 0);
    try {
      if (packed != 0) unpack(Bytes(body.begin(), body.end()), unpacked);
    } catch (const Failure&) {
      break;
    }
    base::append(contents, packed != 0 ? unpacked : body);
  }
  return contents;
}

void test_frames(const std::vector<Event>& events) {
  static Buffer::Spares spares;
  const SocketPair pair;
  PlainStream stream(pair.far.get());
  FrameReader frame_reader(stream, spares);
  Bytes said;
  Bytes heard;
  bool refused = false;
  try {
    for (const Event& event : events) {
      base::append(said, std::span(event.bytes).first(send_some(pair.near.get(), event.bytes)));
      // Frames fall on both sides of what fits the room.
      Bytes room(700);
      for (std::size_t size = room.size(); size == room.size() && heard.size() < most_heard;)
        base::append(heard, std::span(room).first(size = frame_reader.receive_into(room)));
    }
  } catch (const Failure& failure) {
    expect(failure.status() == SLUICE_FAILED, "a bad frame is a failure");
    refused = true;
  }
  const Bytes contents = contents_of(said);
  if (std::max(heard.size(), contents.size()) >= most_heard) return;
  expect(
      heard.size() <= contents.size() && std::equal(heard.begin(), heard.end(), contents.begin()),
      "frames give only what they hold");
  expect(refused || heard.size() == contents.size(), "sound frames give all that they hold");
}

std::string frames_seed() {
  std::string seed = event(frames, base::bytes_of(FrameHeader{9, 0})) + event(frames, Bytes(9));
  for (const std::uint32_t size : {600, 2000}) {
    Bytes packed(size);
    packed.resize(pack(size < 700 ? SLUICE_COMPRESSION_LZ4 : SLUICE_COMPRESSION_ZSTD, 4,
                       Bytes(size), packed));
    seed += event(frames,
                  base::bytes_of(FrameHeader{size, static_cast<std::uint32_t>(packed.size())})) +
            event(frames, packed);
  }
  return seed;
}

void test_acceptor(const std::vector<Event>& events) {
  static Reactor reactor;
  Acceptor acceptor(reactor, {}, protocol, [](base::Descriptor, const Session&) {
    expect(false, "only a proof lets a reader in");
  });
  base::Descriptor listener = open_socket(AF_UNIX);
  const sockaddr any_free_name{AF_UNIX};
  base::checked(bind(listener.get(), &any_free_name, sizeof(sa_family_t)), "bind");
  base::checked(listen(listener.get(), 1), "listen");
  const SocketAddress endpoint = local_end_of(listener.get());
  acceptor.watch(std::move(listener));
  const base::Descriptor caller = open_socket(AF_UNIX);
  base::checked(connect(caller.get(), endpoint.address(), endpoint.size), "connect");
  for (const Event& event : events) {
    const Bytes bytes =
        with_alias_resolved(event.bytes, identity_alias, base::bytes_of(acceptor.identity()));
    if (send(caller.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) < 0) break;
    do reactor.poll();
    while (!reactor.prepare_wait());
  }
}

void test_address(const Bytes& bytes) {
  try {
    const WriterAddress parsed = WriterAddress::parse(bytes);
    expect(parsed.serialize() == bytes, "an address has one spelling");
    for (const IpEndpoint& endpoint : parsed.endpoints)
      expect(!endpoint.resolve().name.empty(), "an endpoint has a name");
  } catch (const Failure& failure) {
    expect(failure.status() == SLUICE_INVALID, "a bad address is invalid");
  }
}

}  // namespace

std::vector<std::string> seeds() {
  Bytes request;
  base::append_value(
      request, RequestHeader{.count = 3, .region = base::load<RegionId>(as_input(region_alias))});
  for (const Range range : {Range{0, 8}, Range{100, 2900}, Range{3000, 0}})
    base::append_value(request, range);
  std::string answers;
  for (std::uint32_t i = 0; i < read_lengths.size(); ++i)
    answers += event(reader, Bytes(read_lengths[i], std::byte{'x'})) +
               event(reader, base::bytes_of(Trailer{i, ResponseCode::served}));
  return {event(writer, request) + event(writer, request), answers, frames_seed(),
          event(handshake, as_input(identity_alias)) + event(handshake, Nonce{}) +
              event(handshake, base::bytes_of(Offer{})) + event(handshake, Proof{}),
          event(address, WriterAddress{{protocol, {}}, {{4, 1}, {6, 2}}}.serialize())};
}

void test_one(Input input) {
  const std::vector<Event> events = events_in(input);
  if (events.empty()) return;
  switch (events[0].kind % subjects) {
    case writer:
      return test_writer(events);
    case reader:
      return test_reader(events);
    case frames:
      return test_frames(events);
    case handshake:
      return test_acceptor(events);
    default:
      return test_address(events[0].bytes);
  }
}

}  // namespace sluice::fuzz
