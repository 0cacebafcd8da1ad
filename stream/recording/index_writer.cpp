#include "stream/recording/index_writer.hpp"

#include <unistd.h>

#include "stream/model/limits.hpp"
#include "stream/recording/index.hpp"

namespace sluice::stream {

namespace {

void append_to(File& index, std::uint64_t id, std::span<IndexEntry> entries) {
  for (std::uint64_t offset = index.size(); IndexEntry & entry : entries) {
    entry.checksum = checksum_of(entry, id, offset);
    offset += sizeof entry;
  }
  index.append(std::as_bytes(entries));
}

File begin_index(const std::filesystem::path& path, std::uint64_t id, std::size_t writer_ranks,
                 std::span<IndexEntry> entries = {}) {
  require_within(writer_ranks, most_recorded_ranks, "the writer ranks of a recording");
  IndexHeader header{.writer_ranks = static_cast<std::uint32_t>(writer_ranks), .id = id};
  header.checksum = checksum_of(header, id, 0);
  File index = File::create(path);
  try {
    index.append(bytes_of(header));
    append_to(index, id, entries);
  } catch (const Error&) {
    unlink(path.c_str());  // It would be in the way of the next try.
    throw;
  }
  return index;
}

}  // namespace

IndexWriter::IndexWriter(std::filesystem::path folder, std::uint64_t id, std::size_t writer_ranks)
    : folder_(std::move(folder)),
      id_(id),
      index_(begin_index(index_of(id).in(folder_), id, writer_ranks)) {}

IndexEntry IndexWriter::describe(std::uint32_t segment, const StepToStore& step) {
  enter(segment);
  const wire::Extent layout = write(step.layout, layout_);
  const wire::Extent attributes = write(step.attributes, attributes_);
  const auto runs = wire::add_structs(wire::reuse(builder_), step.value_runs);
  const auto values = wire::add_bytes(builder_, step.values);
  const auto chunks = wire::add_structs(builder_, step.chunks);
  const wire::Extent own = write(wire::finish(
      builder_, wire::CreateStoredStep(builder_, &layout, &attributes, runs, values, chunks)));
  return {IndexEntry::step, segment, step.number, own.offset(), own.size(), step.bytes};
}

void IndexWriter::append(std::span<IndexEntry> entries) { append_to(index_, id_, entries); }

void IndexWriter::drop_withdrawn() {
  const RecordingIndex present(folder_);
  std::vector<IndexEntry> entries;
  for (const RecordingIndex::Item& item : present.items) {
    if (item.is_damaged) return;  // A new index would hide that a step is missing.
    entries.push_back(item.entry);
  }
  File shorter = begin_index(folder_ / "index.new", id_, present.header.writer_ranks, entries);
  shorter.replace(index_.path());
  index_ = std::move(shorter);
}

void IndexWriter::finish(std::uint32_t segment, const RecordPtr& attributes) {
  enter(segment);
  const wire::Extent set = write(attributes, attributes_);
  descriptions_->file().sync();
  IndexEntry end{IndexEntry::end, segment, 0, set.offset(), set.size()};
  append({&end, 1});
  index_.sync();
}

void IndexWriter::end_segment() {
  descriptions_.reset();
  layout_.forget();
  attributes_.forget();
}

void IndexWriter::enter(std::uint32_t segment) {
  if (descriptions_ && descriptions_->name().segment == segment) return;
  end_segment();
  descriptions_.emplace(folder_, FileName{id_, segment, FileName::descriptions});
}

wire::Extent IndexWriter::write(const RecordPtr& set, SetWriter& writer) {
  return writer.write(set, [this](ByteView bytes) { return write(bytes); });
}

wire::Extent IndexWriter::write(ByteView bytes) {
  description_bytes_ += size_on_disk(bytes.size());
  return descriptions_->append(bytes);
}

}  // namespace sluice::stream
