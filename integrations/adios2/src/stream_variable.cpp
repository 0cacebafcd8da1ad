#include "stream_variable.hpp"

#include <limits>
#include <sluice/gpu.hpp>

#include "statistics.hpp"

namespace sluice::adios {
namespace {

// Empty unless every block has its statistics, which takes StatsLevel=1 on every rank.
std::string companion_of(const Reader& reader, const VariableInfo& array) {
  const auto companion = reader.contents().find_variable(statistics_name(array.name()));
  const bool complete = companion && companion->tag() == statistics_tag &&
                        companion->kind() == Kind::value &&
                        companion->type() == extremes_type(array.type()) &&
                        companion->block_count() == array.block_count();
  return complete ? companion->name() : std::string();
}

}  // namespace

StreamVariable::StreamVariable(const Reader& reader, const VariableInfo& source, const Tag& tag,
                               bool column_major)
    : source_(source),
      name_(source.name()),
      kind_(source.kind()),
      type_(shown_type(source.type())),
      long_double_digits_(source.type().has_long_doubles() ? source.type().long_double_digits
                                                           : tag.long_double_digits),
      shape_(source.shape().begin(), source.shape().end()),
      has_fields_(tag.record.has_value()),
      column_major_(column_major),
      reversed_(tag.column_major != column_major && source.block(0).box.count.size() > 1) {
  if (is_value()) {
    keep_last_value_of_each_rank();
    shape_id_ = tag.local_value ? adios2::ShapeID::GlobalArray : adios2::ShapeID::GlobalValue;
    if (tag.local_value) shape_ = {static_cast<std::uint64_t>(reader.writer_ranks())};
    return;
  }
  if (column_major) std::ranges::reverse(shape_);
  if (tag.joined && kind_ == Kind::local_array) join_blocks(*tag.joined);
  shape_id_ = shape_.empty() ? adios2::ShapeID::LocalArray : adios2::ShapeID::GlobalArray;
  if (shape_.empty()) first_count_ = box_of(0).count;
  if (!is_foreign()) statistics_ = companion_of(reader, source);
}

// In SST a second Put of a value overwrites the first.
void StreamVariable::keep_last_value_of_each_rank() {
  for (std::size_t number = 0; number < source_.block_count(); ++number) {
    const int rank = source_.block(number).writer_rank;
    if (blocks_.empty() || blocks_.back().writer_rank != rank)
      blocks_.push_back({.writer_rank = rank});
    blocks_.back().source = number;
  }
}

Box StreamVariable::box_of(std::size_t number) const {
  Box box = source_.block(number).box;
  if (column_major_)
    for (Dims* dims : {&box.start, &box.count}) std::ranges::reverse(*dims);
  return box;
}

std::vector<StreamVariable::BlockEntry>& StreamVariable::blocks() const {
  if (!blocks_.empty()) return blocks_;
  std::vector<BlockEntry> all(source_.block_count());
  for (std::size_t number = 0; number < all.size(); ++number)
    all[number] = {
        .box = box_of(number), .writer_rank = source_.block(number).writer_rank, .source = number};
  return blocks_ = std::move(all);
}

void StreamVariable::join_blocks(const Tag::Joined& joined) {
  shape_ = joined.shape;
  if (column_major_) std::ranges::reverse(shape_);
  const std::size_t axis = column_major_ ? shape_.size() - 1 - joined.axis : joined.axis;
  for (BlockEntry& entry : blocks()) {
    if (entry.box.count.size() != shape_.size())
      throw std::invalid_argument("the joined array '" + printable(name_) +
                                  "' has a block with another number of dimensions than its shape");
    entry.box.start.assign(shape_.size(), 0);
    entry.box.start[axis] = shape_[axis];
    shape_[axis] += entry.box.count[axis];
  }
}

void StreamVariable::refresh(const Reader& reader) {
  if (!is_value() && statistics_.empty()) return;
  for (BlockEntry& entry : blocks()) {
    const std::span<const std::byte> bytes = bytes_of(reader, entry);
    entry.size = bytes.size();
    entry.bytes.assign(bytes.size() + borrowed_bytes, std::byte{0});
    std::ranges::copy(bytes, entry.bytes.begin());
    entry.text.front() = entry.bytes.data();
  }
}

std::span<const std::byte> StreamVariable::bytes_of(const Reader& reader,
                                                    const BlockEntry& entry) const {
  // BlocksInfo, Min and Max show a value without a Get.
  static constexpr long double unknown = std::numeric_limits<long double>::quiet_NaN();
  if (is_foreign()) return std::as_bytes(std::span(&unknown, 1));
  return is_value() ? reader.value(name_, type_, entry.source)
                    : reader.value(statistics_, extremes_type(type_), entry.source);
}

void StreamVariable::present(core::VariableBase& variable) const {
  variable.m_ShapeID = shape_id_;
  variable.m_SingleValue = shape_id_ == adios2::ShapeID::GlobalValue;
  variable.m_Shape = shape_;
  variable.m_Start.assign(shape_.size(), 0);
  variable.m_Count = shape_id_ == adios2::ShapeID::LocalArray ? first_count_ : shape_;
  variable.m_SelectionType = adios2::SelectionType::BoundingBox;
  variable.m_BlockID = 0;
  variable.m_MemoryStart.clear();
  variable.m_MemoryCount.clear();
  variable.m_AvailableStepsCount = 1;
  variable.m_StepsStart = 0;
  variable.m_StepsCount = 1;
  variable.m_RandomAccess = false;
  // SST makes the variable anew in each step, and so forgets where the last buffer was.
  variable.m_MemSpace = adios2::MemorySpace::Detect;
#if defined(ADIOS2_HAVE_KOKKOS) || defined(ADIOS2_HAVE_GPU_SUPPORT)
  variable.m_ArrayLayout = adios2::ArrayOrdering::Auto;
#endif
}

void StreamVariable::get(Reader& reader, const Selection& selection, Layout& layout,
                         void* out) const {
  if (is_foreign())
    throw Error(ErrorCode::type_mismatch, "'" + printable(name_) + "' holds long doubles with a " +
                                              std::to_string(long_double_digits_) +
                                              "-bit significand, but this program's have " +
                                              std::to_string(LDBL_MANT_DIG) +
                                              " bits, and nothing is converted: send doubles");
  if (is_value()) return get_values(selection, out);

  std::optional<std::size_t> number = selection.block;
  if (shape_id_ == adios2::ShapeID::LocalArray) number = number.value_or(0);
  if (number) require_block(*number, source_.block_count());
  const Dims of_block = number && selection.count.empty() ? box_of(*number).count : Dims();
  const Dims& whole = number ? of_block : shape_;
  layout.select(selection.start, selection.count.empty() ? whole : selection.count, type_.size);
  if (layout.empty()) return;
  layout.select_memory(selection.memory_start, selection.memory_count, name_);

  const std::span bytes(static_cast<std::byte*>(out), layout.bytes());
  if (kind_ == Kind::local_array && !number) return get_joined(reader, layout, bytes);
  reader.get({.name = name_,
              .type = type_,
              .block = number,
              .start = layout.start(),
              .count = layout.count(),
              .memory = layout.memory(),
              .allow_gaps = true},
             bytes);
}

// Reads each block's part of the box.
void StreamVariable::get_joined(Reader& reader, Layout& layout, std::span<std::byte> out) const {
  const DimsView start = layout.start();
  const DimsView count = layout.count();
  require_inside(start, count, layout.shape(shape_));
  const std::size_t dimensions = shape_.size();
  Dims corner(dimensions);
  Box part{Dims(dimensions), Dims(dimensions)};
  for (const BlockEntry& entry : blocks_) {
    for (std::size_t d = 0; d < dimensions; ++d) {
      const std::size_t own = column_major_ ? dimensions - 1 - d : d;
      const std::uint64_t first = entry.box.start[own];
      const std::uint64_t end = std::min(start[d] + count[d], first + entry.box.count[own]);
      corner[d] = std::max(start[d], first);
      part.start[d] = corner[d] - first;
      part.count[d] = end > corner[d] ? end - corner[d] : 0;
    }
    if (volume(part.count) == 0) continue;
    reader.get({.name = name_,
                .type = type_,
                .block = entry.source,
                .start = part.start,
                .count = part.count,
                .memory = layout.memory_from(corner)},
               out);
  }
}

// Local values are an array with one element for each of the writer's ranks.
void StreamVariable::get_values(const Selection& selection, void* out) const {
  if (selection.block || shape_.empty()) {
    require_block(selection.block.value_or(0), blocks_.size());
    return copy_value(blocks_[selection.block.value_or(0)], out, 0);
  }

  const Dims origin{0};
  const DimsView start = selection.start.empty() ? origin : selection.start;
  const DimsView count = selection.count.empty() ? shape_ : selection.count;
  require_inside(start, count, shape_);
  Layout layout(false);
  layout.select(start, count, 1);
  layout.select_memory(selection.memory_start, selection.memory_count, name_);
  for (const BlockEntry& entry : blocks_) {
    const auto rank = static_cast<std::uint64_t>(entry.writer_rank);
    if (rank >= start[0] && rank - start[0] < count[0])
      copy_value(entry, out, layout.memory_from({&rank, 1}).offset);
  }
}

void StreamVariable::copy_value(const BlockEntry& entry, void* out, std::size_t position) const {
  const std::size_t size = entry.size;
  if (type_ == string_type)
    static_cast<std::string*>(out)[position].assign(
        reinterpret_cast<const char*>(entry.bytes.data()), size);
  else
    copy_elements({.type = {Element::opaque, size}}, {entry.bytes.data(), size},
                  {static_cast<std::byte*>(out) + position * size, size});
}

void StreamVariable::require_inside(DimsView start, DimsView count, DimsView shape) const {
  bool inside = start.size() == shape.size() && count.size() == shape.size();
  for (std::size_t d = 0; inside && d < shape.size(); ++d)
    inside = count[d] <= shape[d] && start[d] <= shape[d] - count[d];
  if (!inside)
    throw Error(ErrorCode::out_of_bounds,
                "the selection of '" + printable(name_) + "' lies outside its shape");
}

void StreamVariable::require_block(std::size_t number, std::size_t blocks) const {
  if (number >= blocks)
    throw std::invalid_argument("'" + printable(name_) + "' has no block " +
                                std::to_string(number) + ": it has " + std::to_string(blocks));
}

// For local values ADIOS2 wants numbers in place of the pointers to dimensions.
std::unique_ptr<adios2::MinVarInfo> StreamVariable::blocks_info() const {
  const bool local_value = is_value() && !shape_.empty();
  const auto dimensions = [&](const Dims& dims, std::size_t if_local_value) {
    if (local_value) return reinterpret_cast<std::size_t*>(if_local_value);
    return dims.empty() ? nullptr : const_cast<std::size_t*>(dims.data());
  };
  auto info = std::make_unique<adios2::MinVarInfo>(
      static_cast<int>(local_value ? 1 : blocks().front().box.count.size()),
      dimensions(shape_, local_value ? shape_[0] : 0));
  info->WasLocalValue = local_value;
  info->IsValue = shape_id_ == adios2::ShapeID::GlobalValue;
  info->IsReverseDims = reversed_;
  info->BlocksInfo.resize(blocks().size());
  for (std::size_t number = 0; number < blocks_.size(); ++number) {
    const BlockEntry& entry = blocks_[number];
    adios2::MinBlockInfo& block_info = info->BlocksInfo[number];
    block_info.WriterID = entry.writer_rank;
    block_info.BlockID = number;
    block_info.Start = shape_.empty() ? nullptr : dimensions(entry.box.start, entry.writer_rank);
    block_info.Count = dimensions(entry.box.count, 1);
    block_info.MinMax = empty_range(type_);
    include(block_info.MinMax, entry);
    mark_if_unknown(block_info.MinMax, type_);
    if (is_value())
      block_info.BufferP = const_cast<void*>(
          type_ == string_type ? static_cast<const void*>(entry.text.data()) : entry.bytes.data());
  }
  return info;
}

std::vector<core::VariableStruct::BPInfo> StreamVariable::struct_blocks_info(
    std::size_t step) const {
  std::vector<core::VariableStruct::BPInfo> infos;
  infos.reserve(blocks().size());
  for (const BlockEntry& entry : blocks_)
    infos.push_back({.Shape = shape_,
                     .Start = shape_.empty() ? Dims() : entry.box.start,
                     .Count = entry.box.count,
                     .Step = step,
                     .BlockID = infos.size(),
                     .WriterID = entry.writer_rank,
                     .IsValue = is_value(),
                     .IsReverseDims = reversed_});
  return infos;
}

adios2::MinMaxStruct StreamVariable::min_max() const {
  adios2::MinMaxStruct range = empty_range(type_);
  if (shape_id_ == adios2::ShapeID::GlobalValue)
    include(range, blocks_.front());
  else
    for (const BlockEntry& entry : blocks_) include(range, entry);
  mark_if_unknown(range, type_);
  return range;
}

void StreamVariable::include(adios2::MinMaxStruct& range, const BlockEntry& entry) const {
  if (is_value())
    include_element(range, type_, entry.bytes.data());
  else if (!statistics_.empty())
    include_extremes(range, type_, entry.bytes);
}

}  // namespace sluice::adios
