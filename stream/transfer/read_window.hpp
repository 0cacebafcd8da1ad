// The reads that a reader rank has with its planes, or is about to hand them.
#pragma once

#include <deque>

#include "stream/transfer/read_batch.hpp"
#include "stream/transport/remote_region.hpp"

namespace sluice::stream {

// All that one ticket wants of one region.
struct RegionFetch {
  RemoteRegionPtr region;
  std::uint64_t ticket = 0;
  std::vector<StridedCopy> copies;
  RowCursor cursor;
  PlaneLink* link = nullptr;
  std::size_t reads = 0;  // in the window
  std::size_t in_flight = 0;
  bool cancelled = false;
  Seconds started{};
  Seconds on_link_since{};
};

// One that fails stays, to be posted again when its fetch has another link.
struct Read {
  std::uint64_t token = 0;
  PlaneLink* link = nullptr;
  RankRoutes* routes = nullptr;
  RegionFetch* fetch = nullptr;  // null for a probe
  Rail* rail = nullptr;          // of its last posting, or the one that it probes
  bool in_flight = false;
  bool was_posted = false;  // so posting it again is no progress
  Seconds started{};        // of a probe
  ReadBatch batch{};
};

class ReadWindow {
 public:
  // Adds the fetch's next read, unless its link or the window is full.
  bool add_read(RegionFetch& fetch);
  void add_probe(RankRoutes& routes, PlaneLink& link, Seconds now, Rail* rail = nullptr);
  // None of its reads is in flight.
  void move(RegionFetch& fetch, PlaneLink& link);
  void release(Read& read);
  void release_if(FunctionRef<bool(const Read&)> is_over);

  // Hands the read to its plane. False is back-pressure: post it again later.
  bool post(Read& read, Seconds now);
  // The read that a plane has completed, which is then no longer in flight; or null for nonsense.
  Read* completed(std::uint64_t token);
  // No completion will follow.
  void recall(const ConfiguredPlane& plane);

  // The oldest first.
  [[nodiscard]] std::span<Read* const> reads() const { return claimed_; }

 private:
  Read& claim();
  void enter(Read& read, PlaneLink& link);
  static void leave(const Read& read);
  static void set_in_flight(Read& read, bool in_flight);

  std::deque<Read> reads_;
  std::vector<Read*> claimed_;
  std::vector<Read*> free_;
};

}  // namespace sluice::stream
