// The public types in and out of the wire's tables.
#pragma once

#include "control/protocol/wire.hpp"
#include "stream/model/checks.hpp"

namespace sluice::stream {

inline wire::Type to_wire(Type type) {
  return {type.size, static_cast<std::uint8_t>(type.element), type.long_double_digits};
}

inline Type from_wire(const wire::Type& type) {
  return {static_cast<Element>(type.element()), type.size(), type.long_double_digits()};
}

inline StepCounts from_wire(const wire::Counts& counts) {
  return {counts.queued(), counts.dropped(), counts.unread(), counts.skipped()};
}

inline Signature signature_of(const wire::Variable& variable) {
  return {static_cast<Kind>(variable.kind()), from_wire(*variable.type()),
          wire::items(variable.shape()), wire::text(variable.tag()), variable.auxiliary()};
}

// The lists of a wire::Variable.
struct Slabs {
  std::vector<wire::Slab> slabs;
  std::vector<std::uint64_t> extents;
  std::vector<std::uint32_t> cuts;

  void clear();
  // Begins a slab, whose extents and cuts the caller adds.
  void open(std::size_t rank, std::uint16_t chunk, std::uint64_t offset, std::size_t dimensions);
  // Adds what a rank has reported.
  void append(std::size_t rank, const wire::Variable& share);
};

// Valid until the builder is used again.
ByteView encode_variable(wire::Builder& builder, std::string_view name, const Signature& signature,
                         const Slabs& slabs);

// Throws if the attribute is not consistent, or is past a limit.
Bytes encode_attribute(const Attribute& attribute);
Bytes encode_removal(std::string_view name);
Attribute decode_attribute(ByteView body);

}  // namespace sluice::stream
