#include "stream/writer/step_builder.hpp"

#include <algorithm>

#include "stream/model/codec.hpp"

namespace sluice::stream {
namespace {

Signature signature_of(const PutRequest& request) {
  return {request.kind, request.type, request.shape, request.tag, request.auxiliary};
}

void require_box(const PutRequest& request) {
  const std::size_t dimensions = request.count.size();
  require_within(dimensions, limits::dimensions, "the number of dimensions");
  const std::size_t placed = request.kind == Kind::global_array ? dimensions : 0;
  if (request.shape.size() != placed || request.start.size() != placed ||
      (request.kind == Kind::value && dimensions > 0))
    fail(ErrorCode::invalid_argument,
         "'{}': a {} cannot have a shape of {} dimensions, a start of {} and a count of {}",
         request.name, to_string(request.kind), request.shape.size(), request.start.size(),
         dimensions);
  for (std::size_t axis = 0; axis < placed; ++axis)
    if (!fits(request.start[axis], request.count[axis], request.shape[axis]))
      fail(ErrorCode::out_of_bounds,
           "'{}': the block with start {} and count {} reaches outside the shape {}", request.name,
           to_text(request.start), to_text(request.count), to_text(request.shape));
}

}  // namespace

void StepBuilder::begin() {
  made_ = 0;
  array_bytes_ = 0;
  for (Bytes* buffer : {&values_, &texts_}) {
    if (buffer->capacity() > 4 * buffer->size() + MiB) *buffer = Bytes();
    buffer->clear();
  }
}

void StepBuilder::put(const PutRequest& request, ByteView data) {
  const Put* same = repeated(request);
  const std::uint64_t bytes = same != nullptr ? same->bytes : check(request);
  if (request.kind == Kind::value) return put_value(request, same, bytes, data);

  const MemoryLayout& memory = request.memory;
  if (!memory.strides.empty() || memory.offset != 0 || data.size() != bytes)
    require_buffer(request.name, request.count, request.type, memory, data.size());
  axes_.resize(memory.strides.size());
  std::byte* block = place(request, same, bytes);
  if (bytes == 0) return;

  auto dense_stride = static_cast<std::int64_t>(request.type.size);
  for (std::size_t axis = axes_.size(); axis-- > 0;) {
    axes_[axis] = {request.count[axis], memory.strides[axis], dense_stride};
    dense_stride *= static_cast<std::int64_t>(request.count[axis]);
  }
  const std::uint64_t run = axes_.empty() ? bytes : simplify(axes_, 0, request.type.size);
  copy_strided(block, data.data() + memory.offset, run, axes_);
}

std::span<std::byte> StepBuilder::allocate(const PutRequest& request) {
  const Put* same = repeated(request);
  const std::uint64_t bytes = same != nullptr ? same->bytes : check(request);
  if (request.kind == Kind::value || !request.memory.strides.empty() || request.memory.offset != 0)
    fail(ErrorCode::invalid_argument, "'{}': allocate is for arrays in the default memory layout",
         request.name);
  return {place(request, same, bytes), bytes};
}

void StepBuilder::reshape(std::string_view name, DimsView shape) {
  const Declared* variable = declared(name);
  if (variable == nullptr)
    fail(ErrorCode::not_found, "reshape: this rank has not put '{}' in this step", name);
  if (variable->kind != Kind::global_array)
    fail(ErrorCode::type_mismatch, "'{}' is a {}, which has no shape", name,
         to_string(variable->kind));
  if (std::ranges::equal(variable->shape, shape)) return;
  const std::size_t dimensions = variable->shape.size();
  for (std::size_t put = variable->last_put;; put = puts_[put].earlier_put) {
    const DimsView extents = DimsView(extents_).subspan(puts_[put].extents_at, 2 * dimensions);
    require_box({.name = name,
                 .shape = shape,
                 .start = extents.first(dimensions),
                 .count = extents.last(dimensions)});
    if (put == variable->first_put) break;
  }
  forget_rest();  // The last step's later puts were checked against the old shape.
  changed_ = true;
  variables_[by_name_.at(name)].shape.assign(shape.begin(), shape.end());
}

void StepBuilder::end() {
  forget_rest();
  if (changed_) encode_layout();
  append(values_, texts_);
}

void StepBuilder::layout_accepted() {
  if (std::exchange(changed_, false)) layout_ = Bytes();
}

const StepBuilder::Put* StepBuilder::repeated(const PutRequest& request) const {
  if (made_ == puts_.size()) return nullptr;
  const Put& put = puts_[made_];
  const Declared& variable = variables_[put.block.variable()];
  const std::size_t dimensions = put.block.dimensions();
  const DimsView extents = DimsView(extents_).subspan(put.extents_at, 2 * dimensions);
  const bool same = variable.name == request.name &&
                    variable.signature() == signature_of(request) &&
                    std::ranges::equal(request.start, extents.first(variable.shape.size())) &&
                    std::ranges::equal(request.count, extents.last(dimensions));
  return same ? &put : nullptr;
}

const StepBuilder::Declared* StepBuilder::declared(std::string_view name) const {
  const auto found = by_name_.find(name);
  if (found == by_name_.end() || variables_[found->second].first_put >= made_) return nullptr;
  return &variables_[found->second];
}

// An upper bound of the encoded size.
std::uint64_t StepBuilder::layout_bytes_with(const PutRequest& request) const {
  std::uint64_t bytes = made_ == 0 ? 0 : puts_[made_ - 1].layout_bytes;
  bytes += sizeof(wire::Block) + 2 * request.count.size_bytes();
  if (declared(request.name) == nullptr)
    bytes += 96 + request.name.size() + request.tag.size() + request.shape.size_bytes();
  return bytes;
}

// Returns the block's bytes.
std::uint64_t StepBuilder::check(const PutRequest& request) const {
  require_name(request.name);
  require_within(request.tag.size(), limits::tag_bytes, "the length of the tag");
  if (!is_valid(request.kind, request.type))
    fail(ErrorCode::invalid_argument, "'{}': a {} cannot hold {} elements of {} bytes",
         request.name, to_string(request.kind), to_string(request.type), request.type.size);
  require_box(request);
  if (const Declared* earlier = declared(request.name)) {
    if (earlier->signature() != signature_of(request))
      fail_on_difference(request.name, earlier->signature(), "earlier in this step",
                         signature_of(request), "in this call");
  } else if (made_ == puts_.size()) {
    require_within(variables_.size() + 1, limits::variables, "the variables of this rank's step");
  }
  require_within(made_ + 1, limits::blocks, "the blocks of this rank's step");
  require_within(layout_bytes_with(request), limits::rank_metadata_bytes,
                 "the bytes of this rank's layout");
  if (request.type == string_type) return sizeof(wire::Text);
  return require_byte_size(request.name, request.count, request.type);
}

void StepBuilder::put_value(const PutRequest& request, const Put* same, std::uint64_t bytes,
                            ByteView data) {
  const bool is_string = request.type == string_type;
  if (!is_string) require_buffer(request.name, {}, request.type, request.memory, data.size());
  require_within(values_.size() + texts_.size() + bytes + (is_string ? data.size() : 0),
                 limits::rank_metadata_bytes, "the bytes of this rank's values");
  const StagingSpan room{.offset = values_.size()};
  if (is_string) {
    append(values_, bytes_of(wire::Text(texts_.size(), data.size())));
    append(texts_, data);
  } else {
    append(values_, data);
  }
  record(request, same, bytes, room);
}

std::byte* StepBuilder::place(const PutRequest& request, const Put* same, std::uint64_t bytes) {
  const StagingSpan room = bytes == 0 ? StagingSpan() : staging_.take(bytes);
  record(request, same, bytes, room);
  array_bytes_ += bytes;
  return room.address;
}

void StepBuilder::record(const PutRequest& request, const Put* same, std::uint64_t bytes,
                         const StagingSpan& room) {
  if (same == nullptr || same->block.chunk() != room.chunk || same->block.offset() != room.offset) {
    forget_rest();
    changed_ = true;
    const std::uint64_t layout_bytes = layout_bytes_with(request);
    if (!by_name_.contains(request.name)) {
      variables_.push_back({std::string(request.name),
                            request.kind,
                            request.type,
                            {request.shape.begin(), request.shape.end()},
                            std::string(request.tag),
                            request.auxiliary,
                            made_,
                            made_});
      by_name_.emplace(variables_.back().name, variables_.size() - 1);
    }
    const std::size_t extents_at = extents_.size();
    const auto dimensions = static_cast<std::uint16_t>(request.count.size());
    extents_.resize(extents_at + 2 * std::size_t{dimensions});
    std::ranges::copy(request.start, extents_.end() - 2 * std::ptrdiff_t{dimensions});
    std::ranges::copy(request.count, extents_.end() - dimensions);
    const std::uint32_t variable = by_name_.at(request.name);
    puts_.push_back({{room.offset, variable, room.chunk, dimensions},
                     extents_at,
                     bytes,
                     variables_[variable].last_put,
                     layout_bytes});
  }
  variables_[puts_[made_].block.variable()].last_put = made_;
  ++made_;
}

void StepBuilder::forget_rest() {
  changed_ |= made_ < puts_.size();
  puts_.resize(made_);
  extents_.resize(puts_.empty()
                      ? 0
                      : puts_.back().extents_at + 2 * std::size_t{puts_.back().block.dimensions()});
  while (!variables_.empty() && variables_.back().first_put >= made_) {
    by_name_.erase(variables_.back().name);
    variables_.pop_back();
  }
}

void StepBuilder::encode_layout() {
  wire::Builder builder(256 + (puts_.empty() ? 0 : puts_.back().layout_bytes));
  std::vector<wire::Offset<wire::Variable>> variables;
  variables.reserve(variables_.size());
  for (const Declared& each : variables_) {
    const wire::Type type = to_wire(each.type);
    const auto name = builder.CreateString(each.name);
    const auto shape = wire::add_list(builder, each.shape);
    const auto tag = each.tag.empty() ? 0 : builder.CreateString(each.tag);
    variables.push_back(wire::CreateVariable(builder, name, static_cast<std::uint8_t>(each.kind),
                                             &type, shape, tag, each.auxiliary));
  }
  std::vector<wire::Block> blocks(puts_.size());
  std::ranges::transform(puts_, blocks.begin(), &Put::block);
  const auto variable_list = builder.CreateVector(variables);
  const auto block_list = builder.CreateVectorOfStructs(blocks);
  const ByteView layout =
      wire::finish(builder, wire::CreateRankLayout(builder, variable_list, block_list,
                                                   builder.CreateVector(extents_), values_.size()));
  layout_.assign(layout.begin(), layout.end());
}

}  // namespace sluice::stream
