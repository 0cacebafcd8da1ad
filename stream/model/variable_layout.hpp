// A variable's record as a reader uses it. Nothing is copied out of it, and a slab is checked when
// it is used, so that a rank pays only for the blocks that its boxes meet.
#pragma once

#include "stream/model/block_index.hpp"
#include "stream/model/checks.hpp"
#include "stream/model/record_set.hpp"

namespace sluice::stream {

// Tells one decoded layout from every other of the process, so that what is derived from it can be
// kept. A record's number would do, but that is the peer's to choose.
using Serial = std::uint64_t;  // never 0
Serial next_serial();

// Where a slab or a block lies: in one of its rank's chunks, or in its rank's values.
struct BlockPlace {
  int writer_rank;
  std::uint32_t chunk;
  std::uint64_t offset;
  std::uint64_t bytes;
};

// A slab, or one block of it.
class PlacedBox {
 public:
  [[nodiscard]] std::size_t dimensions() const { return count_.size(); }
  [[nodiscard]] std::uint64_t start(std::size_t axis) const {
    return axis == 0 ? rows_.begin : start_[axis];
  }
  [[nodiscard]] std::uint64_t count(std::size_t axis) const {
    return axis == 0 ? rows_.end - rows_.begin : count_[axis];
  }
  [[nodiscard]] const BlockPlace& place() const { return place_; }
  [[nodiscard]] Block to_block() const;

 private:
  friend class VariableLayout;

  DimsView start_;
  DimsView count_;
  Interval rows_{};  // along axis 0
  BlockPlace place_{};
};

class VariableLayout {
 public:
  // It lasts as long as the record.
  static VariableLayout& of(const Record& record);
  explicit VariableLayout(const Record& record);

  [[nodiscard]] Serial serial() const { return serial_; }
  [[nodiscard]] const std::string& name() const { return record_.name; }
  [[nodiscard]] const Signature& signature() const { return signature_; }
  [[nodiscard]] std::size_t block_count() const { return slabs_.size() + cuts_.size(); }

  [[nodiscard]] std::size_t slab_count() const { return slabs_.size(); }
  [[nodiscard]] PlacedBox slab(std::size_t index) const;
  // Throws not_found if there is no such block.
  [[nodiscard]] PlacedBox block(std::size_t number) const;
  // The last of the lowest rank.
  [[nodiscard]] std::size_t default_block() const;
  // Of a global array: replaces `found` with the slabs that share an element with `box`, ascending.
  void find_slabs(Bounds box, std::vector<std::size_t>& found) { index_.find(box, found); }

  [[nodiscard]] Variable decode() const;
  // The same, kept.
  const Variable& decoded();

 private:
  VariableLayout(const Record& record, const wire::Variable& table);

  const Record& record_;
  Serial serial_ = next_serial();
  Signature signature_;
  std::span<const wire::Slab> slabs_;
  DimsView extents_;
  std::span<const std::uint32_t> cuts_;
  BlockIndex index_;
  std::optional<Variable> decoded_;
};

}  // namespace sluice::stream
