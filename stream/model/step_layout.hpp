// A step's variables as a reader sees them: the writer ranks' layouts, merged.
#pragma once

#include <memory>
#include <unordered_map>

#include "control/protocol/catalog.hpp"
#include "stream/model/block_index.hpp"

namespace sluice::stream {

// Where a block lies, in one of its rank's chunks or in its rank's values.
struct BlockPlace {
  std::uint64_t offset;
  std::uint64_t bytes;
  std::uint32_t chunk;
};

class StepLayout {
 public:
  // One wire::RankLayout for each rank. Everything in them is checked.
  explicit StepLayout(std::span<const ByteView> layouts);
  // From a step_layout record.
  explicit StepLayout(const control::Record& record);
  StepLayout(const StepLayout&) = delete;
  StepLayout& operator=(const StepLayout&) = delete;

  [[nodiscard]] std::span<const Variable> variables() const { return variables_; }
  [[nodiscard]] const Variable* find(std::string_view name) const;
  // These throw what the caller should hear.
  [[nodiscard]] const Variable& variable(std::string_view name) const;
  [[nodiscard]] const Variable& variable(std::string_view name, Type type, bool is_value) const;
  [[nodiscard]] const BlockPlace& place(const Variable& variable, std::size_t block) const;

  [[nodiscard]] std::size_t ranks() const { return texts_at_.size(); }
  [[nodiscard]] std::uint64_t texts_at(int rank) const { return texts_at_[rank]; }
  // Built when it is first needed.
  const BlockIndex& index(const Variable& variable);

 private:
  struct Detail {
    std::vector<BlockPlace> places;
    std::unique_ptr<BlockIndex> index;
  };

  [[nodiscard]] std::size_t number_of(const Variable& variable) const {
    return static_cast<std::size_t>(&variable - variables_.data());
  }

  std::vector<Variable> variables_;
  std::vector<Detail> details_;
  std::unordered_map<std::string_view, std::size_t> by_name_;
  std::vector<std::uint64_t> texts_at_;
};

}  // namespace sluice::stream
