// Copies that write around the cache. An ordinary store first reads its line from memory, which is
// wasted on data that will have left the cache again before anyone looks at it.
#pragma once

#include <cstddef>

namespace sluice::stream {

// Other cores see all its copies once it is destroyed.
class StreamingCopy {
 public:
  StreamingCopy() = default;
  StreamingCopy(const StreamingCopy&) = delete;
  StreamingCopy& operator=(const StreamingCopy&) = delete;
  ~StreamingCopy();

  void operator()(std::byte* to, const std::byte* from, std::size_t size) const;
};

}  // namespace sluice::stream
