#pragma once

// Extents in and out of their checksummed pages.
#include "base/function_ref.hpp"
#include "control/protocol/wire.hpp"
#include "stream/recording/file.hpp"
#include "stream/recording/format.hpp"

namespace sluice::stream {

class PageWriter {
 public:
  PageWriter(const std::filesystem::path& folder, FileName name)
      : name_(name), file_(File::create(name.in(folder))) {}

  // After whole pages, the next call continues the same extent.
  wire::Extent append(ByteView bytes);

  [[nodiscard]] const FileName& name() const { return name_; }
  File& file() { return file_; }

 private:
  FileName name_;
  File file_;
};

// Holds the pages that were last read, checked.
class PageWindow {
 public:
  using Fetch = FunctionRef<void(std::uint64_t offset, std::span<std::byte> out)>;

  // Copies from `offset` of the extent. Where it must fetch, it takes in what lies before `ahead`
  // too, up to `most` bytes at a time.
  struct Reach {
    std::uint64_t ahead = 0;
    std::uint64_t most = MiB;
  };
  void read(const FileName& name, const wire::Extent& extent, std::uint64_t offset,
            std::span<std::byte> out, Reach reach, Fetch fetch);

 private:
  void load(const FileName& name, const wire::Extent& extent, std::uint64_t begin,
            std::uint64_t end, Fetch fetch);

  FileName name_{};
  std::uint64_t extent_offset_ = 0;
  // Of the extent's bytes.
  std::uint64_t begin_ = 0;
  std::uint64_t end_ = 0;
  Bytes pages_;
};

// Throws unless the file is long enough for it.
void require_extent(const File& file, const wire::Extent& extent);

}  // namespace sluice::stream
