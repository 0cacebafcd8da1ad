// Messages are plain structs without padding, sent as they lie in memory.
#pragma once

#include <bit>
#include <cstring>
#include <sluice/plugin_types.hpp>
#include <type_traits>

namespace sluice::dataplane {

using plugin::ByteView;
using plugin::Failure;

static_assert(std::endian::native == std::endian::little, "the wire formats are little-endian");

template <class T>
concept Message = std::has_unique_object_representations_v<T>;

template <Message T>
ByteView bytes_of(const T& message) {
  return std::as_bytes(std::span(&message, 1));
}

template <Message T>
std::span<std::byte> writable_bytes_of(T& message) {
  return std::as_writable_bytes(std::span(&message, 1));
}

// The caller has checked that there are enough bytes.
template <Message T>
T load(ByteView bytes) {
  T message;
  std::memcpy(&message, bytes.first(sizeof message).data(), sizeof message);
  return message;
}

template <Message T>
void append(std::vector<std::byte>& bytes, const T& message) {
  const std::size_t end = bytes.size();
  bytes.resize(end + sizeof message);
  std::memcpy(&bytes[end], &message, sizeof message);
}

}  // namespace sluice::dataplane
