#include "stream/writer/rank_spill.hpp"

#include <unistd.h>

namespace sluice::stream {

namespace {

// The reader checks the pages.
Bytes read_spill(const std::filesystem::path& folder, std::uint32_t part,
                 const wire::Question& question) {
  constexpr std::uint64_t longest = 16 * MiB;
  wire::require(question.length() <= longest, "a question about too many bytes");
  wire::Builder builder(question.length() + KiB);
  try {
    std::byte* start = nullptr;
    const auto bytes = builder.CreateUninitializedVector(question.length(),
                                                         reinterpret_cast<std::uint8_t**>(&start));
    File::open(FileName{0, question.segment(), part}.in(folder))
        .read(question.offset(), {start, question.length()});
    return wire::finish_as_copy(builder, wire::CreateSpilledBytes(builder, bytes));
  } catch (const Error& error) {
    const auto failure = wire::reuse(builder).CreateString(error.what());
    return wire::finish_as_copy(builder, wire::CreateSpilledBytes(builder, {}, failure));
  }
}

}  // namespace

ByteView RankSpill::carry_out(const wire::SpillOrder& order, const StagingPool& pool,
                              bool is_closing) try {
  begin(order);
  std::vector<std::uint32_t> counts;
  std::vector<wire::Extent> extents;
  for (const std::uint64_t step : wire::items(order.steps())) {
    const std::vector<ByteView> chunks = pool.bytes_of_step(step);
    counts.push_back(chunks.size());
    for (const ByteView chunk : chunks) extents.push_back(data_->append(chunk));
  }
  if (is_closing) data_->file().sync();
  const auto count_list = wire::add_list(wire::reuse(builder_), counts);
  return wire::finish(builder_, wire::CreateSpillReport(builder_, {}, count_list,
                                                        wire::add_structs(builder_, extents)));
} catch (const Error& error) {
  const auto failure = wire::reuse(builder_).CreateString(error.what());
  return wire::finish(builder_, wire::CreateSpillReport(builder_, failure));
}

// SpillDirectory may be on each host's own disk, so every rank makes the folder, and removes it.
void RankSpill::begin(const wire::SpillOrder& order) {
  if (data_ && data_->name().segment != order.segment()) data_.reset();
  size_before_order_ = data_ ? data_->file().size() : 0;
  if (data_) return;
  const std::filesystem::path folder = order.folder()->str();
  if (folder_.empty()) server_.serve_spill(std::bind_front(read_spill, folder, part_));
  folder_ = folder;
  make_folder(folder_);
  data_.emplace(folder_, FileName{order.id(), order.segment(), part_});
}

// A file that cannot be removed merely stays.
void RankSpill::apply(const wire::StepDecision& decision) {
  if (folder_.empty()) return;
  if (decision.undo_order() && data_) data_->file().cut_to(size_before_order_);
  for (const std::uint32_t segment : wire::items(decision.dropped_segments())) {
    if (data_ && data_->name().segment == segment) data_.reset();
    unlink(FileName{0, segment, part_}.in(folder_).c_str());
  }
  if (decision.dropped_segments() != nullptr && decision.order() == nullptr) rmdir(folder_.c_str());
}

}  // namespace sluice::stream
