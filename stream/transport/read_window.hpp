// The reads that a reader rank has with its planes, or is about to hand them.
#pragma once

#include "stream/transport/read_batch.hpp"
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
  bool cancelled = false;
  Seconds started{};
  Seconds on_link_since{};
};

struct Read {
  PlaneLink* link = nullptr;  // null while it is free
  RankRoutes* routes = nullptr;
  RegionFetch* fetch = nullptr;  // null for a probe
  bool in_flight = false;
  bool was_posted = false;  // so posting it again is no progress
  Seconds started{};        // of a probe
  ReadBatch batch;
};

class ReadWindow {
 public:
  static constexpr std::size_t most_reads = 32;
  static constexpr std::size_t most_probes = 17;

  [[nodiscard]] bool has_room() const { return reads_of_fetches_ < most_reads; }
  // Only if there is.
  Read& claim(RegionFetch& fetch);
  // Null if there is no room.
  Read* claim_probe(RankRoutes& routes, PlaneLink& link);
  void release(Read& read);
  void release_if(FunctionRef<bool(const Read&)> is_over);
  // Hands the read to its plane. False is back-pressure: post it again later.
  bool post(Read& read);

  [[nodiscard]] std::span<Read* const> reads() const { return claimed_; }
  // The read that a plane has completed, which is then no longer in flight; or null for nonsense.
  Read* completed(std::uint64_t token);

 private:
  Read* claim_among(std::span<Read> reads, RankRoutes& routes, PlaneLink& link);

  std::array<Read, most_reads + most_probes> reads_;
  std::vector<Read*> claimed_;  // the oldest first
  std::size_t reads_of_fetches_ = 0;
};

}  // namespace sluice::stream
