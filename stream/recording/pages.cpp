#include "stream/recording/pages.hpp"

#include <algorithm>

namespace sluice::stream {

// A few pages at a time, so that the kernel copies what the checksums have just brought in.
wire::Extent PageWriter::append(ByteView bytes) {
  constexpr std::size_t batch = 8;
  const wire::Extent extent(file_.size(), bytes.size());
  std::array<std::uint64_t, batch> checksums{};
  std::array<iovec, 2 * batch> pieces{};
  while (!bytes.empty()) {
    std::size_t count = 0;
    for (; count < batch && !bytes.empty(); ++count) {
      const ByteView page = bytes.first(std::min(bytes.size(), page_size));
      checksums[count] = name_.checksum(file_.size() + count * page_stride, page);
      pieces[2 * count] = {const_cast<std::byte*>(page.data()), page.size()};
      pieces[2 * count + 1] = {&checksums[count], sizeof checksums[count]};
      bytes = bytes.subspan(page.size());
    }
    file_.append(std::span(pieces).first(2 * count));
  }
  return extent;
}

void PageWindow::read(const FileName& name, const wire::Extent& extent, std::uint64_t offset,
                      std::span<std::byte> out, Reach reach, Fetch fetch) {
  wire::require(lies_within(offset, out.size(), extent.size()), "a read outside its extent");
  if (!same_bytes(bytes_of(name), bytes_of(name_)) || extent.offset() != extent_offset_) end_ = 0;
  while (!out.empty()) {
    if (offset < begin_ || offset >= end_) {
      const std::uint64_t begin = offset - offset % page_size;
      const std::uint64_t end = round_up(std::max(offset + out.size(), reach.ahead), page_size);
      load(name, extent, begin, std::min({end, begin + reach.most, extent.size()}), fetch);
    }
    const std::uint64_t into_page = offset % page_size;
    const std::uint64_t size = std::min({out.size(), page_size - into_page, end_ - offset});
    std::memcpy(out.data(), &pages_[(offset - begin_) / page_size * page_stride + into_page], size);
    out = out.subspan(size);
    offset += size;
  }
}

void PageWindow::load(const FileName& name, const wire::Extent& extent, std::uint64_t begin,
                      std::uint64_t end, Fetch fetch) {
  end_ = 0;
  const std::uint64_t size = size_on_disk(end - begin);
  if (pages_.size() < size) pages_.resize(size);
  const std::uint64_t start = extent.offset() + begin / page_size * page_stride;
  fetch(start, std::span(pages_).first(size));
  for (std::uint64_t at = 0; at < size; at += page_stride) {
    const ByteView page = ByteView(pages_).subspan(at, std::min(page_stride, size - at));
    const ByteView checksum = page.last(sizeof(std::uint64_t));
    if (base::load<std::uint64_t>(checksum) !=
        name.checksum(start + at, page.first(page.size() - checksum.size())))
      fail(ErrorCode::recording, "the file {} is damaged near byte {}", name.in("").native(),
           start + at);
  }
  name_ = name;
  extent_offset_ = extent.offset();
  begin_ = begin;
  end_ = end;
}

void require_extent(const File& file, const wire::Extent& extent) {
  if (extent.size() > file.size() ||
      !lies_within(extent.offset(), size_on_disk(extent.size()), file.size()))
    fail(ErrorCode::recording, "{} is cut short", file.path().native());
}

}  // namespace sluice::stream
