// A reader rank's steps, and its gets and views in the one in hand.
#pragma once

#include "stream/reader/gpu_gets.hpp"
#include "stream/reader/read_ahead.hpp"

namespace sluice::stream {

class RankReader {
 public:
  RankReader(WriterSession& session, const StreamContext& context);
  RankReader(const RankReader&) = delete;
  RankReader& operator=(const RankReader&) = delete;
  ~RankReader();

  StepQueue& steps() { return steps_; }
  [[nodiscard]] const Step& step() const { return steps_.in_hand(); }

  // Throws only what is wrong with the request.
  void get(const GetRequest& request, std::span<std::byte> out);

  // Whatever these throw is the stream's fault. `news` is a batch from rank 0.
  // False if there is no step yet.
  bool begin_step(ByteView news);
  void wait();
  ByteView view(const VariableLayout& variable, std::size_t block, const BlockPlace& place);
  // Completes the gets. No read of the step is pending afterwards.
  void finish_step();
  // The step has been released.
  void end_step(ByteView news);
  // No more will be read.
  void stop();

 private:
  struct Get {
    const Plan* plan;
    std::span<const Piece> pieces;  // the plan's
    std::byte* out;
    const std::byte* landed;  // if it was read ahead
  };

  RankReader(WriterSession& session, const StreamContext& context, bool is_remote);

  void complete_gets();
  void await(TransferEngine::Ticket ticket);
  std::uint64_t fetch(const Get& get);
  void deliver(const Get& get);
  bool is_landed(const Get& get, const Piece& piece) {
    return get.landed != nullptr && read_ahead_->covers(piece.writer_rank);
  }
  std::byte* room_for_view(std::uint64_t bytes);

  WriterSession& session_;
  bool is_alone_;
  StepQueue steps_;
  std::optional<ReadAhead> read_ahead_;
  PlanCache plans_;
  std::vector<Get> gets_;
  GpuGets gpu_gets_{session_, read_ahead_};
  std::vector<LandingBuffer> view_copies_;  // the k-th of a step reuses the last step's k-th
  std::size_t views_copied_ = 0;
};

}  // namespace sluice::stream
