// The data side of a reader rank: it takes in what rank 0 passes on, and serves gets and views.
#pragma once

#include "stream/reader/planner.hpp"
#include "stream/reader/step.hpp"
#include "stream/transport/transfer_engine.hpp"

namespace sluice::stream {

class RankReader {
 public:
  // `introduction` is the batch that ends with the writer's Welcome.
  RankReader(ByteView introduction, const Settings& settings, std::uint32_t host_rank,
             const Log& log);

  // Takes in a batch, which must outlive the step. False if it ends the stream.
  bool begin_step(ByteView batch);
  void end_step();

  void get(const GetRequest& request, std::span<std::byte> out);
  void wait(FunctionRef<void()> check_writer);
  // The block has been found by the caller, so any error is the stream's.
  ByteView view(int writer_rank, const BlockPlace& place, FunctionRef<void()> check_writer);
  [[nodiscard]] ByteView value(std::string_view name, Type type,
                               std::optional<std::size_t> block) const;

  [[nodiscard]] std::uint64_t step() const { return step_; }
  [[nodiscard]] const StepLayout& layout() const { return records_.layout(); }
  [[nodiscard]] const std::vector<Attribute>& attributes() const { return records_.attributes(); }
  [[nodiscard]] std::uint64_t variables_version() const { return variables_version_; }
  [[nodiscard]] std::uint64_t attributes_version() const { return attributes_version_; }
  [[nodiscard]] const StepCounts& counts() const { return counts_; }
  [[nodiscard]] const Router& router() const { return router_; }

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

  Router introduce(ByteView introduction, const Settings& settings, std::uint32_t host_rank,
                   const Log& log);
  void select(const wire::Announce& announce);
  std::byte* room_for_view(std::uint64_t bytes);

  RecordCache records_;
  Router router_;
  StepPlacement source_;
  TransferEngine engine_;
  PlanCache plans_;
  std::vector<Get> gets_;
  std::vector<ViewCopy> view_copies_;  // the k-th of a step reuses the last step's k-th
  std::size_t views_copied_ = 0;
  std::uint64_t step_ = 0;
  std::uint64_t variables_version_ = 0;
  std::uint64_t attributes_version_ = 0;
  StepCounts counts_;
};

}  // namespace sluice::stream
