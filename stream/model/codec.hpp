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

// Throws if the attribute is not consistent, or is past a limit.
Bytes encode_attribute(const Attribute& attribute);
Bytes encode_removal(std::string_view name);
Attribute decode_attribute(ByteView body);

}  // namespace sluice::stream
