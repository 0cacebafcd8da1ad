#include "stream/writer/rank_variable.hpp"

#include <algorithm>

namespace sluice::stream {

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

const RankVariable::Put* RankVariable::repeated_by(const PutRequest& request) const {
  if (made_ == puts_.size()) return nullptr;
  const Put& put = puts_[made_];
  const bool same = same_dims(request.count, count_of(put)) &&
                    same_dims(request.start, start_of(put).first(shape_.size()));
  return same ? &put : nullptr;
}

bool RankVariable::is_continued_by(const PutRequest& request) const {
  return made_ > 0 && follows(puts_[made_ - 1], request.start, request.count);
}

void RankVariable::declare(const Signature& signature) {
  changed_ = true;
  forget_rest();
  kind_ = signature.kind;
  type_ = signature.type;
  auxiliary_ = signature.auxiliary;
  shape_.assign(signature.shape.begin(), signature.shape.end());
  tag_ = signature.tag;
}

void RankVariable::repeat(StagingPlace place) {
  changed_ |= std::exchange(puts_[made_++].place, place) != place;
}

void RankVariable::add(const PutRequest& request, StagingPlace place, std::uint64_t bytes) {
  changed_ = true;
  forget_rest();
  const auto first_extent = static_cast<std::uint32_t>(extents_.size());
  for (std::size_t axis = 0; axis < request.count.size(); ++axis)
    extents_.push_back(request.start.empty() ? 0 : request.start[axis]);
  for (const std::uint64_t count : request.count) extents_.push_back(count);
  puts_.push_back({place, bytes, first_extent, static_cast<std::uint32_t>(request.count.size())});
  ++made_;
}

void RankVariable::reshape(DimsView shape) {
  if (kind_ != Kind::global_array)
    fail(ErrorCode::type_mismatch, "'{}' is a {}, which has no shape", name_, to_string(kind_));
  if (same_dims(shape_, shape)) return;
  for (const Put& put : std::span(puts_).first(made_))
    require_box({.name = name_, .shape = shape, .start = start_of(put), .count = count_of(put)});
  changed_ = true;
  forget_rest();  // The last step's later puts were checked against the old shape.
  shape_.assign(shape.begin(), shape.end());
}

void RankVariable::merge_into_slabs(Slabs& slabs) const {
  const Put* last = nullptr;
  for (const Put& put : puts_) {
    const DimsView count = count_of(put);
    const bool adjoins =
        last != nullptr && follows(*last, start_of(put), count) &&
        put.place == StagingPlace{last->place.chunk, last->place.offset + last->bytes};
    last = &put;
    if (adjoins) {
      std::uint64_t& rows = slabs.extents[slabs.extents.size() - count.size()];
      if (rows <= UINT32_MAX) {
        slabs.cuts.push_back(static_cast<std::uint32_t>(rows));
        rows += count[0];
        continue;
      }
    }
    slabs.open(0, put.place.chunk, put.place.offset, count.size());
    for (const DimsView dims : {start_of(put), count})
      slabs.extents.insert(slabs.extents.end(), dims.begin(), dims.end());
  }
}

DimsView RankVariable::start_of(const Put& put) const {
  return DimsView(extents_).subspan(put.first_extent, put.dimensions);
}

DimsView RankVariable::count_of(const Put& put) const {
  return DimsView(extents_).subspan(put.first_extent + put.dimensions, put.dimensions);
}

bool RankVariable::follows(const Put& put, DimsView start, DimsView count) const {
  return !shape_.empty() && start[0] == start_of(put)[0] + count_of(put)[0] &&
         same_dims(start.subspan(1), start_of(put).subspan(1)) &&
         same_dims(count.subspan(1), count_of(put).subspan(1));
}

void RankVariable::forget_rest() {
  if (made_ == puts_.size()) return;
  changed_ = true;
  extents_.resize(puts_[made_].first_extent);
  puts_.resize(made_);
}

}  // namespace sluice::stream
