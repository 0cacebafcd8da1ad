// Turns a get into the pieces of blocks that fill it.
#pragma once

#include <deque>
#include <sluice/reader.hpp>

#include "stream/copy/strided.hpp"
#include "stream/model/step_layout.hpp"
#include "stream/reader/tiling.hpp"

namespace sluice::stream {

// A strided copy from one block. It names a chunk, not a region, and so holds while the layout
// does.
struct Piece {
  int writer_rank;
  std::uint32_t chunk;
  std::uint64_t block_end;  // in the chunk
  std::uint64_t from;       // in the chunk
  std::int64_t to;          // in the buffer
  std::uint64_t run;
  std::uint64_t bytes;
  std::size_t first_axis;
  std::size_t axis_count;
};

struct Plan {
  std::vector<Piece> pieces;
  std::vector<Axis> axes;

  [[nodiscard]] Axes axes_of(const Piece& piece) const {
    return Axes(axes).subspan(piece.first_axis, piece.axis_count);
  }
};

class Planner {
 public:
  // Checks the request, and throws what is wrong with it.
  void plan(StepLayout& layout, const GetRequest& request, std::uint64_t buffer_size, Plan& plan);

 private:
  void select(const Variable& variable, const GetRequest& request);
  void find_layers(StepLayout& layout, const Variable& variable, const GetRequest& request);
  void add_piece(Plan& plan, const Variable& variable, const Block& block, const BlockPlace& place,
                 Bounds tile, const MemoryLayout& memory) const;
  [[noreturn]] void fail_on_gap(const Variable& variable, Bounds tile) const;

  // The selection, in the variable's coordinates.
  Dims start_;
  Dims count_;
  Dims every_;
  // A layer is what a block supplies, in the coordinates of the selected elements.
  std::vector<Interval> box_;
  std::vector<std::size_t> layer_blocks_;
  std::vector<Interval> layers_;
  Tiler tiler_;
};

// Programs mostly make the same gets in every step, so the k-th is compared with the last k-th.
class PlanCache {
 public:
  static constexpr std::size_t most_kept = 1 << 15;

  // The plan is valid until begin_step or plans_carried_out.
  const Plan& plan(StepLayout& layout, const GetRequest& request, std::uint64_t buffer_size);
  void begin_step(bool same_layout);
  // So that a step of very many gets and waits does not keep a plan for each.
  void plans_carried_out() { used_ = std::min(used_, most_kept); }

 private:
  struct Entry {
    std::string name;
    std::vector<std::uint64_t> key;  // all the request's numbers
    Plan plan;
  };

  std::deque<Entry> entries_;
  std::size_t used_ = 0;
  std::size_t valid_ = 0;
  std::vector<std::uint64_t> key_;
  Planner planner_;
};

}  // namespace sluice::stream
