#pragma once

#include <deque>

#include "tools/conformance/writer.hpp"

namespace sluice::conformance {

using PeerHandle = host::Plane::Peer;

struct Range {
  std::uint64_t offset;
  std::uint64_t length;
};
using Ranges = std::vector<Range>;

inline Ranges all_of(const TestRegion& region) { return {{0, region.bytes.size()}}; }

// One read. Each destination is an allocation of its own, at an odd address between guard bytes.
struct CheckedRead {
  CheckedRead(Bytes region_key, const Ranges& ranges);

  [[nodiscard]] bool succeeded() const { return ended && !failure; }
  // Complains unless it succeeded, with these bytes of the region.
  void verify(ByteView region) const;
  void blank();
  [[nodiscard]] bool is_blank() const;

  Bytes key;
  std::vector<Bytes> buffers;
  std::vector<sluice_segment> segments;
  std::uint64_t element_size = 0;
  bool ended = false;  // By its completion, or because read refused it.
  std::optional<Failure> failure;
};

// A reader's context, which complains of any completion that the ABI does not allow.
class PlaneReader {
 public:
  explicit PlaneReader(const TestSubject& subject);
  PlaneReader(const TestSubject& subject, const plugin::Config& config);

  host::Plane& plane() { return plane_; }
  PeerHandle& connect(ByteView address);
  PeerHandle& connect_rail(ByteView address, std::uint32_t rail) {
    return peers_.emplace_back(plane_.connect_rail(address, rail));
  }

  // The read lasts as long as the reader.
  CheckedRead& prepare(const Bytes& key, const Ranges& ranges);
  // Offers the last one prepared to the plane. False is back-pressure.
  bool offer(const PeerHandle& peer);
  // Prepares a read, and offers it until it is taken or refused.
  CheckedRead& start(const PeerHandle& peer, const Bytes& key, const Ranges& ranges);
  // Starts up to `count` reads of the whole region without polling, and stops at back-pressure.
  std::vector<CheckedRead*> start_some(const PeerHandle& peer, const TestRegion& region, int count);

  // Polls and sleeps until `done`. False if the time ran out.
  bool poll_until(const std::function<bool()>& done, Clock::duration limit);
  // The same, for what must happen.
  void await(const std::function<bool()>& done, std::string_view what);
  void await_completions();
  // Gives pending reads a while, then disconnects the peer, which must end the rest.
  void abandon(PeerHandle& peer);
  [[nodiscard]] std::size_t pending() const { return pending_; }

  // One read from start to end, and its bytes verified.
  CheckedRead& fetch(const PeerHandle& peer, const TestRegion& region, const Ranges& ranges);

 private:
  std::size_t poll();
  void complete(const sluice_completion& completion);

  std::chrono::milliseconds patience_;
  std::deque<CheckedRead> reads_;  // They outlive the plane, which may be borrowing them.
  host::Plane plane_;
  std::deque<PeerHandle> peers_;
  std::size_t offered_ = 0;  // Reads that are done with being offered.
  std::size_t pending_ = 0;
  std::size_t polls_ = 0;
  std::vector<sluice_completion> room_;
};

// A writer with one region, and a reader connected to it.
struct Pair {
  Pair(const TestSubject& subject, std::size_t size, const TestRegion::Kind& kind = {})
      : writer(subject),
        region(writer.expose(size, kind)),
        reader(subject),
        peer(reader.connect(writer.address())) {}

  CheckedRead& fetch(const Ranges& ranges) { return reader.fetch(peer, region, ranges); }
  CheckedRead& fetch_all() { return fetch(all_of(region)); }

  PlaneWriter writer;
  TestRegion& region;
  PlaneReader reader;
  PeerHandle& peer;
};

}  // namespace sluice::conformance
