// One message between two ranks that share the stream's secret: encrypted, authenticated, and after
// its size.
#pragma once

#include <optional>
#include <sluice/plugin_types.hpp>

#include "base/bytes.hpp"

namespace sluice::stream {

Bytes seal_note(ByteView message, const plugin::Secret& secret);

// Of the whole note that begins with these bytes. Empty if they do not tell yet.
std::optional<std::uint64_t> size_of_note(ByteView start);

// Empty unless it is a whole note, sealed with this secret.
std::optional<Bytes> open_note(ByteView note, const plugin::Secret& secret);

}  // namespace sluice::stream
