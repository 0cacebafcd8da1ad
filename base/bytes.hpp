// Values as bytes, and arithmetic on sizes.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

namespace sluice::inline base {

static_assert(std::endian::native == std::endian::little, "the wire formats are little-endian");

using Bytes = std::vector<std::byte>;
using ByteView = std::span<const std::byte>;

inline constexpr std::uint64_t KiB = 1024;
inline constexpr std::uint64_t MiB = 1024 * KiB;

// Without padding, so that sending one as it lies in memory gives nothing else away.
template <class T>
concept Plain = std::has_unique_object_representations_v<T> || std::is_floating_point_v<T>;

template <Plain T>
ByteView bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

template <Plain T>
std::span<std::byte> writable_bytes_of(T& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

// The caller has checked that `bytes` is long enough. It need not be aligned.
template <Plain T>
T load(ByteView bytes) {
  T value;
  std::memcpy(&value, bytes.first(sizeof value).data(), sizeof value);
  return value;
}

template <class Vector>
void append(Vector& to, ByteView bytes) {
  to.insert(to.end(), bytes.begin(), bytes.end());
}

template <Plain T>
void append_value(Bytes& to, const T& value) {
  const std::size_t end = to.size();
  to.resize(end + sizeof value);
  std::memcpy(&to[end], &value, sizeof value);
}

inline bool same_bytes(ByteView a, ByteView b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0);
}

constexpr std::uint64_t round_up(std::uint64_t size, std::uint64_t unit) {
  return (size + unit - 1) / unit * unit;
}

// Whether a range ends within `size`. The sum of offset and length could overflow.
constexpr bool lies_within(std::uint64_t offset, std::uint64_t length, std::uint64_t size) {
  return offset <= size && length <= size - offset;
}

}  // namespace sluice::inline base
