// Lossless compression of one frame: Blosc's byte shuffle, and then LZ4 or Zstandard.
#pragma once

#include "base/bytes.hpp"

namespace sluice::dataplane::sockets {

// `compression` is a SLUICE_COMPRESSION_ constant, other than off.
const char* codec_name(std::uint32_t compression);

// Gives the packed size, or 0 if it does not fit into the room.
std::size_t pack(std::uint32_t compression, std::size_t element_size, base::ByteView plain,
                 std::span<std::byte> room);

// Throws SLUICE_FAILED unless these bytes, which may be any, unpack to exactly the room's size.
void unpack(base::ByteView packed, std::span<std::byte> room);

}  // namespace sluice::dataplane::sockets
