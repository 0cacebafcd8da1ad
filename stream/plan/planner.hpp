// Turns a get into the pieces of blocks that fill it.
#pragma once

#include <deque>
#include <sluice/reader.hpp>

#include "stream/copy/strided.hpp"
#include "stream/model/step_layout.hpp"
#include "stream/plan/tiling.hpp"

namespace sluice::stream {

// Loops around a run of bytes, in a plan's axes.
struct Loops {
  std::uint64_t run;
  std::uint32_t first_axis;
  std::uint32_t axis_count;
};

// A strided copy from one slab. It names a chunk, not a region, and so holds while the variable's
// layout does.
struct Piece {
  int writer_rank;
  std::uint32_t chunk;
  std::uint64_t block_end;  // in the chunk
  std::uint64_t from;       // in the chunk
  std::int64_t to;          // in the buffer
  std::uint64_t bytes;
  Loops loops;
};

// The same copy, from a buffer that holds just the selected elements.
struct DensePiece {
  std::uint64_t from;
  Loops loops;
};

struct Plan {
  std::vector<Piece> pieces;
  std::vector<DensePiece> dense_pieces;  // apart, since most gets never touch them
  std::vector<Axis> axes;
  std::uint64_t element_size = 0;

  [[nodiscard]] Axes axes_of(const Loops& loops) const {
    return Axes(axes).subspan(loops.first_axis, loops.axis_count);
  }
};

class Planner {
 public:
  // Checks the request, and throws what is wrong with it.
  // One selection has the same pieces, in the same order, whatever its memory layout.
  void plan(VariableLayout& variable, const GetRequest& request, std::uint64_t buffer_size,
            Plan& plan);

 private:
  void select(const VariableLayout& variable, const GetRequest& request);
  void find_layers(VariableLayout& variable);
  void add_piece(Plan& plan, const PlacedBox& source, Bounds tile,
                 const MemoryLayout& memory) const;
  [[noreturn]] void fail_on_gap(const VariableLayout& variable, Bounds tile) const;

  std::optional<PlacedBox> block_;  // if the request names one
  // The selection, in the variable's coordinates.
  Dims start_;
  Dims count_;
  Dims every_;
  // A layer is what a slab supplies, in the coordinates of the selected elements.
  std::vector<Interval> box_;
  std::vector<std::size_t> slabs_;
  std::vector<PlacedBox> sources_;
  std::vector<Interval> layers_;
  Tiler tiler_;
};

// Programs mostly make the same gets in every step, so the k-th is compared with the last k-th.
class PlanCache {
 public:
  static constexpr std::size_t most_kept = 1 << 15;

  struct Planned {
    const Plan& plan;
    const VariableLayout& variable;
  };

  // The plan is valid until begin_step or plans_carried_out.
  Planned plan(const StepLayout& layout, const GetRequest& request, std::uint64_t buffer_size);
  void begin_step();
  // So that a step of very many gets and waits does not keep a plan for each.
  void plans_carried_out() { used_ = std::min(used_, most_kept); }

 private:
  struct Entry {
    std::string name;
    std::vector<std::uint64_t> key;  // all the request's numbers
    Serial layout = 0;
    Serial version = 0;  // of the variable
    VariableLayout* variable = nullptr;
    Plan plan;
  };

  std::deque<Entry> entries_;
  std::size_t used_ = 0;
  std::vector<std::uint64_t> key_;
  Planner planner_;
};

}  // namespace sluice::stream
