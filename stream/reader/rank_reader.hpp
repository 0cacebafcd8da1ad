// A reader rank's gets and views in the step in hand.
#pragma once

#include "stream/reader/planner.hpp"
#include "stream/reader/writer_session.hpp"

namespace sluice::stream {

class RankReader {
 public:
  RankReader(WriterSession& session, const Step& step) : session_(session), step_(step) {}

  // The step has changed.
  void begin_step();
  void end_step();

  // Throws only what is wrong with the request.
  void get(const GetRequest& request, std::span<std::byte> out);
  // Whatever these throw is the stream's fault.
  void wait();
  ByteView view(int writer_rank, const BlockPlace& place);

 private:
  struct Get {
    const Plan* plan;
    std::byte* out;
  };
  struct alignas(block_alignment) Line {
    std::array<std::byte, block_alignment> bytes;
  };
  struct ViewCopy {
    std::unique_ptr<Line[]> lines;
    std::uint64_t size = 0;
  };

  std::byte* room_for_view(std::uint64_t bytes);

  WriterSession& session_;
  const Step& step_;
  std::uint64_t planned_layout_ = 0;
  PlanCache plans_;
  std::vector<Get> gets_;
  std::vector<ViewCopy> view_copies_;  // the k-th of a step reuses the last step's k-th
  std::size_t views_copied_ = 0;
};

}  // namespace sluice::stream
