#include "stream/writer/step_builder.hpp"

#include "stream/gpu/locate.hpp"

namespace sluice::stream {

void StepBuilder::begin() {
  for (const auto& variable : variables_) variable->begin_step();
  variables_put_ = blocks_ = layout_bytes_ = array_bytes_ = 0;
  latest_ = nullptr;
  text_places_.clear();
  for (Bytes* buffer : {&values_, &texts_}) {
    if (buffer->capacity() > 4 * buffer->size() + MiB) *buffer = Bytes();
    buffer->clear();
  }
}

// In one piece, since the calls in between cost as much as copying a small block.
[[gnu::flatten]] void StepBuilder::put(const PutRequest& request, ByteView data) {
  const Checked checked = check(request);
  const MemoryLayout& memory = request.memory;
  const std::optional<gpu::Place> on_gpu =
      memory.offset < data.size() ? gpu::locate(&data[memory.offset], request.gpu_stream)
                                  : std::nullopt;
  if (request.kind == Kind::value)
    return on_gpu ? put_value_from(*on_gpu, request, checked, data)
                  : put_value(request, checked, data);

  if (!memory.strides.empty() || memory.offset != 0 || data.size() != checked.bytes)
    require_buffer(request.name, request.count, request.type, memory, data.size());
  axes_.resize(memory.strides.size());
  std::byte* block = place(request, checked, /*may_be_unaligned=*/true);
  if (checked.bytes == 0) return;

  auto dense_stride = static_cast<std::int64_t>(request.type.size);
  for (std::size_t axis = axes_.size(); axis-- > 0;) {
    axes_[axis] = {request.count[axis], memory.strides[axis], dense_stride};
    dense_stride *= static_cast<std::int64_t>(request.count[axis]);
  }
  const std::uint64_t run = axes_.empty() ? checked.bytes : simplify(axes_, 0, request.type.size);
  if (on_gpu) return copy_from(*on_gpu, block, data.data() + memory.offset, run);
  copy_strided(block, data.data() + memory.offset, run, axes_);
}

std::span<std::byte> StepBuilder::allocate(const PutRequest& request) {
  const Checked checked = check(request);
  if (request.kind == Kind::value || !request.memory.strides.empty() || request.memory.offset != 0)
    fail(ErrorCode::invalid_argument, "'{}': allocate is for arrays in the default memory layout",
         request.name);
  return {place(request, checked, /*may_be_unaligned=*/false), checked.bytes};
}

void StepBuilder::reshape(std::string_view name, DimsView shape) {
  RankVariable* variable = find(name);
  if (variable == nullptr || variable->blocks() == 0)
    fail(ErrorCode::not_found, "reshape: this rank has not put '{}' in this step", name);
  variable->reshape(shape);
}

void StepBuilder::end() {
  for (; variables_.size() > variables_put_; variables_.pop_back()) {
    gone_.insert(variables_.back()->name());
    positions_.erase(variables_.back()->name());
  }
  for (const auto& variable : variables_) variable->end_step();
  for (const std::size_t place : text_places_) {
    const std::span<std::byte> bytes = std::span(values_).subspan(place);
    const auto text = load<wire::Text>(bytes);
    std::ranges::copy(bytes_of(wire::Text(values_.size() + text.offset(), text.size())),
                      bytes.begin());
  }
  append(values_, texts_);
}

void StepBuilder::for_each_change(FunctionRef<void(ByteView)> visit) {
  for (const std::string& name : gone_) {
    if (positions_.contains(name)) continue;
    const auto text = wire::reuse(builder_).CreateString(name);
    visit(wire::finish(builder_, wire::CreateVariable(builder_, text)));
  }
  for (const auto& variable : variables_) {
    if (!variable->has_changed()) continue;
    slabs_.clear();
    variable->merge_into_slabs(slabs_);
    visit(encode_variable(builder_, variable->name(), variable->signature(), slabs_));
  }
  if (builder_.GetSize() > MiB) slabs_ = {};
  wire::reuse(builder_);
}

void StepBuilder::accepted() {
  gone_.clear();
  for (const auto& variable : variables_) variable->accepted();
}

// It is mostly the one that came next in the last step, or the latest again.
RankVariable* StepBuilder::find(std::string_view name) const {
  if (variables_put_ < variables_.size() && variables_[variables_put_]->name() == name)
    return variables_[variables_put_].get();
  if (latest_ != nullptr && latest_->name() == name) return latest_;
  const auto found = positions_.find(name);
  return found != positions_.end() ? variables_[found->second].get() : nullptr;
}

StepBuilder::Checked StepBuilder::check(const PutRequest& request) const {
  RankVariable* variable = find(request.name);
  const bool is_first = variable == nullptr || variable->blocks() == 0;
  const bool is_declared = variable != nullptr && variable->signature() == signature_of(request);
  const RankVariable::Put* repeated = is_declared ? variable->repeated_by(request) : nullptr;
  if (!is_declared) {
    require_name(request.name);
    require_within(request.tag.size(), limits::tag_bytes, "the length of the tag");
    if (!is_valid(request.kind, request.type))
      fail(ErrorCode::invalid_argument, "'{}': a {} cannot hold {} elements of {} bytes",
           request.name, to_string(request.kind), to_string(request.type), request.type.size);
  }
  if (repeated == nullptr) require_box(request);
  if (!is_declared && !is_first)
    fail_on_difference(request.name, variable->signature(), "earlier in this step",
                       signature_of(request), "in this call");

  std::uint64_t layout_bytes = layout_bytes_ + sizeof(wire::Slab) + 2 * request.count.size_bytes();
  if (is_first) {
    require_within(variables_put_ + 1, limits::variables, "the variables of this rank's step");
    layout_bytes += 128 + request.name.size() + request.tag.size() + request.shape.size_bytes();
  }
  require_within(blocks_ + 1, limits::blocks, "the blocks of this rank's step");
  require_within(layout_bytes, limits::rank_metadata_bytes, "the bytes of this rank's layout");
  std::uint64_t bytes = sizeof(wire::Text);
  if (repeated != nullptr)
    bytes = repeated->bytes;
  else if (request.type != string_type)
    bytes = require_byte_size(request.name, request.count, request.type);
  return {variable, is_declared, repeated, bytes, layout_bytes};
}

void StepBuilder::put_value(const PutRequest& request, const Checked& checked, ByteView data) {
  const bool is_string = request.type == string_type;
  if (!is_string) require_buffer(request.name, {}, request.type, request.memory, data.size());
  require_within(values_.size() + texts_.size() + checked.bytes + (is_string ? data.size() : 0),
                 limits::rank_metadata_bytes, "the bytes of this rank's values");
  const StagingPlace place{.offset = values_.size()};
  if (is_string) {
    append(values_, bytes_of(wire::Text(texts_.size(), data.size())));
    text_places_.push_back(place.offset);
    append(texts_, data);
  } else {
    append(values_, data);
  }
  record(request, checked, place);
}

[[gnu::noinline]] void StepBuilder::put_value_from(const gpu::Place& source,
                                                   const PutRequest& request,
                                                   const Checked& checked, ByteView data) {
  require_within(data.size(), limits::rank_metadata_bytes, "the bytes of this rank's values");
  Bytes copy(data.size());
  gpu::Copier copier(source, gpu::Direction::to_host, chunks_);
  copier.copy(copy.data(), data.data(), {data.size(), {}}, /*host_is_pinned=*/false);
  copier.finish();
  put_value(request, checked, copy);
}

[[gnu::noinline]] void StepBuilder::copy_from(const gpu::Place& source, std::byte* block,
                                              const std::byte* first, std::uint64_t run) {
  gpu::Copier copier(source, gpu::Direction::to_host, chunks_);
  gpu::Pin* pin = staging_.pin_of_last();
  copier.copy(block, first, {run, axes_}, pin != nullptr && pin->hold(copier.queue()));
  copier.finish();
}

std::byte* StepBuilder::place(const PutRequest& request, const Checked& checked,
                              bool may_be_unaligned) {
  const bool continues =
      latest_ != nullptr && checked.variable == latest_ && latest_->is_continued_by(request);
  // An empty block takes no memory, and should not break up a slab.
  StagingSpan span{continues ? end_of_latest_ : StagingPlace()};
  if (checked.bytes > 0)
    span = staging_.take(
        {checked.bytes, continues && may_be_unaligned && end_of_latest_ != StagingPlace(),
         checked.repeated != nullptr ? std::optional(checked.repeated->place) : std::nullopt});
  record(request, checked, span.place);
  array_bytes_ += checked.bytes;
  end_of_latest_ = {span.place.chunk, span.place.offset + checked.bytes};
  return span.address;
}

void StepBuilder::record(const PutRequest& request, const Checked& checked, StagingPlace place) {
  RankVariable& variable = checked.variable != nullptr ? *checked.variable : create(request.name);
  const bool is_first = variable.blocks() == 0;
  if (!checked.is_declared) variable.declare(signature_of(request));
  if (checked.repeated != nullptr)
    variable.repeat(place);
  else
    variable.add(request, place, checked.bytes);
  if (is_first && variables_[variables_put_++].get() != &variable) {
    std::size_t& own = positions_.at(variable.name());
    std::size_t& other = positions_.at(variables_[variables_put_ - 1]->name());
    std::swap(variables_[own], variables_[other]);
    std::swap(own, other);
  }
  // Copies push the variables out of the cache, and with many small puts that is most of the cost.
  if (is_first && variables_put_ + 1 < variables_.size()) {
    variables_[variables_put_]->prefetch();
    prefetch({reinterpret_cast<const std::byte*>(variables_[variables_put_ + 1].get()),
              sizeof variable});
  }
  latest_ = &variable;
  ++blocks_;
  layout_bytes_ = checked.layout_bytes;
}

RankVariable& StepBuilder::create(std::string_view name) {
  auto variable = std::make_unique<RankVariable>(name);
  variables_.reserve(std::bit_ceil(variables_.size() + 1));
  positions_.emplace(variable->name(), variables_.size());
  return *variables_.emplace_back(std::move(variable));
}

}  // namespace sluice::stream
