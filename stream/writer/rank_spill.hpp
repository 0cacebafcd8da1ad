#pragma once

// A writer rank's part of the spill: it writes its chunks when rank 0 says so, and serves them to
// readers that cannot open its files.
#include <optional>

#include "stream/recording/pages.hpp"
#include "stream/writer/staging_pool.hpp"

namespace sluice::stream {

class RankSpill {
 public:
  RankSpill(DataServer& server, int rank) : server_(server), part_(rank) {}

  // A wire::SpillReport, valid until the next. A failure of the disk is told in that.
  ByteView carry_out(const wire::SpillOrder& order, const StagingPool& pool, bool is_closing);
  void apply(const wire::StepDecision& decision);

 private:
  void begin(const wire::SpillOrder& order);

  DataServer& server_;
  std::uint32_t part_;
  std::filesystem::path folder_;  // empty until the first order
  std::optional<PageWriter> data_;
  std::uint64_t size_before_order_ = 0;
  wire::Builder builder_;
};

}  // namespace sluice::stream
