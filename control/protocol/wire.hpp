// Building and reading the buffers of wire.fbs. Whatever fails a check is a protocol error.
#pragma once

#include "base/bytes.hpp"
#include "control/protocol/wire_generated.h"
#include "runtime/failure.hpp"

namespace sluice::wire {

constexpr std::uint32_t protocol_version = 2;
constexpr std::uint64_t largest_message_to_writer = 64 * KiB;
constexpr std::uint64_t largest_message_to_reader = 1024 * MiB;

using Builder = flatbuffers::FlatBufferBuilder;
template <class T>
using Offset = flatbuffers::Offset<T>;
template <class T>
using Vector = flatbuffers::Vector<T>;

inline void require(bool condition, const char* otherwise) {
  if (!condition) fail(ErrorCode::protocol, "the peer sent nonsense: {}", otherwise);
}

inline bool is_aligned(const void* data) { return reinterpret_cast<std::uintptr_t>(data) % 8 == 0; }

// For a buffer from this job, or one that has been verified before.
template <class Root>
const Root& trusted(ByteView bytes) {
  return *flatbuffers::GetRoot<Root>(bytes.data());
}

template <class Root>
const Root& verified(ByteView bytes) {
  require(
      bytes.size() >= 8 && bytes.size() <= largest_message_to_reader && is_aligned(bytes.data()),
      "a buffer of an impossible size or alignment");
  constexpr flatbuffers::uoffset_t deepest = 8;
  // Tables that are shared could make a small buffer take for ever; honest ones need 8 bytes each.
  const auto most_tables = static_cast<flatbuffers::uoffset_t>(bytes.size() / 8);
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size(),
                                 deepest, most_tables);
  require(verifier.VerifyBuffer<Root>(nullptr), "a malformed buffer");
  return trusted<Root>(bytes);
}

// An absent vector is empty. The verifier does not check that elements are aligned.
template <class T, class Item = std::remove_const_t<std::remove_pointer_t<T>>>
std::span<const Item> items(const Vector<T>* vector) {
  if (vector == nullptr || vector->size() == 0) return {};
  require(reinterpret_cast<std::uintptr_t>(vector->Data()) % alignof(Item) == 0,
          "a misaligned vector");
  return {reinterpret_cast<const Item*>(vector->Data()), vector->size()};
}

inline ByteView bytes(const Vector<std::uint8_t>* vector) {
  return vector == nullptr ? ByteView() : std::as_bytes(std::span(vector->data(), vector->size()));
}

template <class Visit>
void for_each_blob(const Vector<Offset<Blob>>* blobs, Visit visit) {
  if (blobs == nullptr) return;
  for (const Blob* blob : *blobs) visit(bytes(blob->bytes()));
}

inline std::string_view text(const flatbuffers::String* string) {
  return string == nullptr ? std::string_view() : std::string_view(string->c_str(), string->size());
}

// Aligned, so that it can hold a buffer of its own. Absent if it is empty.
inline Offset<Vector<std::uint8_t>> add_bytes(Builder& builder, ByteView bytes) {
  if (bytes.empty()) return {};
  builder.ForceVectorAlignment(bytes.size(), 1, 8);
  return builder.CreateVector(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
}

template <class Range>
auto add_structs(Builder& builder, const Range& structs) {
  using Result = decltype(builder.CreateVectorOfStructs(structs.data(), 0));
  return structs.empty() ? Result() : builder.CreateVectorOfStructs(structs.data(), structs.size());
}

template <class T>
Offset<Vector<T>> add_list(Builder& builder, const std::vector<T>& list) {
  return list.empty() ? Offset<Vector<T>>() : builder.CreateVector(list);
}

// The result is valid until the builder is cleared.
template <class Root>
ByteView finish(Builder& builder, Offset<Root> root) {
  builder.TrackMinAlign(8);
  builder.Finish(root);
  return std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize()));
}

template <class Root>
Bytes finish_as_copy(Builder& builder, Offset<Root> root) {
  const ByteView bytes = finish(builder, root);
  return {bytes.begin(), bytes.end()};
}

template <class Table>
ByteView finish_message(Builder& builder, Offset<Table> body) {
  return finish(builder, CreateMessage(builder, BodyTraits<Table>::enum_value, body.Union()));
}

// Makes it ready for another buffer. It keeps its memory, unless the last one was large.
inline Builder& reuse(Builder& builder) {
  if (builder.GetSize() > MiB) builder.Reset();
  builder.Clear();
  return builder;
}

}  // namespace sluice::wire
