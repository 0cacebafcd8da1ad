#pragma once

// The files of a recording or a spill, as docs/recordings.md specifies them. Users keep these, so
// nothing here changes without a new version, and a way to read the old one.
#include <fmt/core.h>
#include <xxhash.h>

#include <array>
#include <filesystem>

#include "base/bytes.hpp"

namespace sluice::stream {

constexpr std::uint32_t recording_format = 1;
constexpr std::uint32_t most_recorded_ranks = 1 << 22;

// The index is this, and then entries.
struct IndexHeader {
  std::array<char, 8> magic{'S', 'L', 'U', 'I', 'C', 'E', 'R', '\n'};
  std::uint32_t format = recording_format;
  std::uint32_t writer_ranks = 0;
  std::uint64_t id = 0;
  std::uint64_t checksum = 0;
};

struct IndexEntry {
  enum Kind : std::uint32_t { step = 1, withdrawal = 2, end = 3 };

  Kind kind = step;
  std::uint32_t segment = 0;
  std::uint64_t number = 0;
  // In the segment's descriptions: a StoredStep, or for the end a StoredSet of attributes.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint64_t step_bytes = 0;
  std::uint64_t checksum = 0;
};

// A segment has a file of descriptions, and one of data for each part: a process that writes.
struct FileName {
  static constexpr std::uint32_t descriptions = UINT32_MAX;
  static constexpr std::uint32_t index = UINT32_MAX - 1;

  std::uint64_t id;  // of the recording
  std::uint32_t segment;
  std::uint32_t part;

  [[nodiscard]] std::filesystem::path in(const std::filesystem::path& folder) const {
    if (part == index) return folder / "index";
    return folder / (part == descriptions ? fmt::format("{}.steps", segment)
                                          : fmt::format("{}.{}.data", segment, part));
  }

  // It covers where the bytes lie too, so those of another file or place never pass.
  [[nodiscard]] std::uint64_t checksum(std::uint64_t offset, ByteView bytes) const {
    const std::uint64_t seed = XXH3_64bits_withSeed(this, sizeof *this, offset);
    return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
  }
};

constexpr FileName index_of(std::uint64_t id) { return {id, 0, FileName::index}; }

// Of a header or an entry at that offset of the index.
template <class Row>
std::uint64_t checksum_of(const Row& row, std::uint64_t id, std::uint64_t offset) {
  return index_of(id).checksum(offset, bytes_of(row).first(sizeof row - sizeof row.checksum));
}

// An extent is cut into pages, of which the last may be short, and a checksum follows each.
constexpr std::uint64_t page_size = 64 * KiB;
constexpr std::uint64_t page_stride = page_size + sizeof(std::uint64_t);

constexpr std::uint64_t size_on_disk(std::uint64_t bytes) {
  return bytes + (bytes + page_size - 1) / page_size * sizeof(std::uint64_t);
}

}  // namespace sluice::stream
