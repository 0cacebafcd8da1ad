#include "stream/recording/index.hpp"

#include <algorithm>
#include <map>

#include "runtime/failure.hpp"
#include "stream/recording/file.hpp"

namespace sluice::stream {

namespace {

IndexHeader read_header(const File& file) {
  IndexHeader header;
  file.read(0, writable_bytes_of(header));
  const std::string& path = file.path().native();
  if (header.magic != IndexHeader().magic)
    fail(ErrorCode::recording, "{} is not the index of a recording", path);
  if (header.format != recording_format)
    fail(ErrorCode::incompatible,
         "{} is of format {}, and this Sluice reads format {}; use a later release", path,
         header.format, recording_format);
  if (header.checksum != checksum_of(header, header.id, 0) || header.writer_ranks == 0 ||
      header.writer_ranks > most_recorded_ranks)
    fail(ErrorCode::recording, "the start of {} is damaged", path);
  return header;
}

}  // namespace

bool RecordingIndex::exists_in(const std::filesystem::path& folder) {
  std::error_code absent;
  return std::filesystem::is_regular_file(index_of(0).in(folder), absent);
}

// Part of an entry at the very end is what a killed writer leaves.
RecordingIndex::RecordingIndex(const std::filesystem::path& folder) {
  const File file = File::open(index_of(0).in(folder));
  header = read_header(file);
  std::vector<IndexEntry> entries((file.size() - sizeof header) / sizeof(IndexEntry));
  file.read(sizeof header, std::as_writable_bytes(std::span(entries)));

  std::map<std::uint64_t, IndexEntry> steps;
  std::optional<std::uint64_t> latest;
  for (std::uint64_t offset = sizeof header; const IndexEntry& entry : entries) {
    const bool is_sound = entry.checksum == checksum_of(entry, header.id, offset);
    offset += sizeof entry;
    if (is_sound && entry.kind == IndexEntry::step)
      steps[*(latest = entry.number)] = entry;
    else if (is_sound && entry.kind == IndexEntry::withdrawal)
      steps.erase(entry.number);
    else if (is_sound && entry.kind == IndexEntry::end)
      end = entry;
    else
      items.push_back({{.number = latest.value_or(0)}, /*is_damaged=*/true, !latest});
  }
  for (const auto& [number, entry] : steps) items.push_back({entry});
  std::ranges::sort(items, {}, [](const Item& item) {
    return std::tuple(!item.is_first, item.entry.number, item.is_damaged);
  });
}

std::vector<std::uint64_t> RecordingIndex::numbers() const {
  std::vector<std::uint64_t> all;
  for (const Item& item : items)
    if (!item.is_damaged) all.push_back(item.entry.number);
  return all;
}

}  // namespace sluice::stream
