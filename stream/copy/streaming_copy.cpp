#include "stream/copy/streaming_copy.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace sluice::stream {

#ifdef __x86_64__

namespace {

constexpr std::size_t cache_line = 64;

[[gnu::target("avx")]] void stream_lines(std::byte* to, const std::byte* from, std::size_t size) {
  for (std::size_t at = 0; at < size; at += cache_line) {
    const auto* source = reinterpret_cast<const __m256i_u*>(from + at);
    auto* destination = reinterpret_cast<__m256i*>(to + at);
    const __m256i low = _mm256_loadu_si256(source);
    const __m256i high = _mm256_loadu_si256(source + 1);
    _mm256_stream_si256(destination, low);
    _mm256_stream_si256(destination + 1, high);
  }
}

}  // namespace

StreamingCopy::~StreamingCopy() { _mm_sfence(); }

void StreamingCopy::operator()(std::byte* to, const std::byte* from, std::size_t size) const {
  if (!__builtin_cpu_supports("avx")) return void(std::memcpy(to, from, size));
  const std::size_t head = std::min(size, -reinterpret_cast<std::uintptr_t>(to) % cache_line);
  const std::size_t lines = (size - head) / cache_line * cache_line;
  std::memcpy(to, from, head);
  stream_lines(to + head, from + head, lines);
  std::memcpy(to + head + lines, from + head + lines, size - head - lines);
}

#else

StreamingCopy::~StreamingCopy() = default;

void StreamingCopy::operator()(std::byte* to, const std::byte* from, std::size_t size) const {
  std::memcpy(to, from, size);
}

#endif

}  // namespace sluice::stream
