#include "stream/model/variable_layout.hpp"

#include <algorithm>
#include <atomic>

#include "stream/model/codec.hpp"

namespace sluice::stream {
namespace {

const wire::Variable& verified_variable(const Record& record) {
  const auto& table = wire::verified<wire::Variable>(record.body);
  wire::require(table.type() != nullptr, "a variable with no type");
  return table;
}

}  // namespace

Serial next_serial() {
  static std::atomic<Serial> last = 0;
  return ++last;
}

Block PlacedBox::to_block() const {
  Block block{{Dims(dimensions()), Dims(dimensions())}, place_.writer_rank};
  for (std::size_t axis = 0; axis < dimensions(); ++axis) {
    block.box.start[axis] = start(axis);
    block.box.count[axis] = count(axis);
  }
  return block;
}

VariableLayout& VariableLayout::of(const Record& record) {
  if (!record.decoded) record.decoded = std::make_shared<VariableLayout>(record);
  return *static_cast<VariableLayout*>(record.decoded.get());
}

VariableLayout::VariableLayout(const Record& record)
    : VariableLayout(record, verified_variable(record)) {}

VariableLayout::VariableLayout(const Record& record, const wire::Variable& table)
    : record_(record),
      signature_(signature_of(table)),
      slabs_(wire::items(table.slabs())),
      extents_(wire::items(table.extents())),
      cuts_(wire::items(table.cuts())),
      index_(extents_, slabs_.size(), signature_.shape.size()) {
  const std::size_t dimensions = signature_.shape.size();
  wire::require(
      is_valid(signature_.kind, signature_.type) && dimensions <= limits::dimensions &&
          !slabs_.empty() && (cuts_.empty() || dimensions > 0) &&
          (signature_.kind == Kind::global_array ? extents_.size() == 2 * dimensions * slabs_.size()
                                                 : dimensions == 0),
      "an impossible variable");
}

PlacedBox VariableLayout::slab(std::size_t index) const {
  const wire::Slab& slab = slabs_[index];
  const std::size_t dimensions = slab.dimensions();
  const bool is_global = signature_.kind == Kind::global_array;
  wire::require(
      lies_within(slab.first_extent(), 2 * dimensions, extents_.size()) &&
          dimensions <= limits::dimensions &&
          (signature_.kind == Kind::local_array || (dimensions == signature_.shape.size() &&
                                                    slab.first_extent() == 2 * dimensions * index)),
      "a block with the wrong dimensions");
  PlacedBox box;
  box.start_ = extents_.subspan(slab.first_extent(), dimensions);
  box.count_ = extents_.subspan(slab.first_extent() + dimensions, dimensions);
  for (std::size_t axis = 0; axis < dimensions; ++axis)
    wire::require(is_global
                      ? lies_within(box.start_[axis], box.count_[axis], signature_.shape[axis])
                      : box.start_[axis] == 0,
                  "a block outside its shape");
  if (dimensions > 0) box.rows_ = {box.start_[0], box.start_[0] + box.count_[0]};
  const auto bytes = signature_.type == string_type ? sizeof(wire::Text)
                                                    : byte_size(box.count_, signature_.type.size);
  wire::require(bytes && slab.offset() < std::uint64_t{1} << 62 && slab.rank() <= INT32_MAX,
                "a block of no possible size");
  box.place_ = {static_cast<int>(slab.rank()), slab.chunk(), slab.offset(), *bytes};
  return box;
}

PlacedBox VariableLayout::block(std::size_t number) const {
  if (number >= block_count())
    fail(ErrorCode::not_found, "'{}' has no block {}: it has {} in this step", name(), number,
         block_count());
  if (cuts_.empty()) return slab(number);
  // Not std::upper_bound, since a peer's numbers need not be sorted.
  std::size_t index = 0;
  for (std::size_t stride = std::bit_floor(slabs_.size()); stride > 0; stride /= 2)
    if (index + stride < slabs_.size() && slabs_[index + stride].first_block() <= number)
      index += stride;
  const std::size_t end =
      index + 1 < slabs_.size() ? slabs_[index + 1].first_block() : block_count();
  const auto cut_before = [&](std::size_t block) {
    wire::require(block - index - 1 < cuts_.size(), "a block with no cut");
    return std::uint64_t{cuts_[block - index - 1]};
  };
  PlacedBox box = slab(index);
  const std::uint64_t rows = box.count(0);
  const Interval own{number == slabs_[index].first_block() ? 0 : cut_before(number),
                     number + 1 == end ? rows : cut_before(number + 1)};
  wire::require(own.begin <= own.end && own.end <= rows, "a block outside its slab");
  const std::uint64_t row_bytes = rows == 0 ? 0 : box.place_.bytes / rows;
  box.rows_ = {box.rows_.begin + own.begin, box.rows_.begin + own.end};
  box.place_.offset += own.begin * row_bytes;
  box.place_.bytes = (own.end - own.begin) * row_bytes;
  return box;
}

std::size_t VariableLayout::default_block() const {
  std::size_t last = 0;
  while (last + 1 < slabs_.size() && slabs_[last + 1].rank() == slabs_[0].rank()) ++last;
  return last;
}

Variable VariableLayout::decode() const {
  Variable variable{name(),
                    signature_.kind,
                    signature_.type,
                    {signature_.shape.begin(), signature_.shape.end()},
                    {},
                    std::string(signature_.tag),
                    signature_.auxiliary};
  variable.blocks.reserve(block_count());
  for (std::size_t number = 0; number < block_count(); ++number)
    variable.blocks.push_back(block(number).to_block());
  return variable;
}

const Variable& VariableLayout::decoded() {
  if (!decoded_) decoded_ = decode();
  return *decoded_;
}

}  // namespace sluice::stream
