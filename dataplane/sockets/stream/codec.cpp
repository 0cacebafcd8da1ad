#include "dataplane/sockets/stream/codec.hpp"

#include <blosc.h>

#include "dataplane/common/failure.hpp"

namespace sluice::dataplane::sockets {

const char* codec_name(std::uint32_t compression) {
  return compression == SLUICE_COMPRESSION_ZSTD ? BLOSC_ZSTD_COMPNAME : BLOSC_LZ4_COMPNAME;
}

// The _ctx calls, with one thread, share no state with a program's own use of Blosc.
std::size_t pack(std::uint32_t compression, std::size_t element_size, base::ByteView plain,
                 std::span<std::byte> room) {
  if (room.size() <= BLOSC_MAX_OVERHEAD) return 0;
  // On fields of doubles, higher levels take half as long again, and save under 1%.
  const int level = compression == SLUICE_COMPRESSION_ZSTD ? 1 : 5;
  const int size = blosc_compress_ctx(
      level, BLOSC_SHUFFLE, element_size != 0 ? element_size : sizeof(double), plain.size(),
      plain.data(), room.data(), room.size(), codec_name(compression), plain.size(), 1);
  return std::max(size, 0);
}

void unpack(base::ByteView packed, std::span<std::byte> room) {
  std::size_t claimed = 0;
  if (blosc_cbuffer_validate(packed.data(), packed.size(), &claimed) != 0 ||
      claimed != room.size() ||
      blosc_decompress_ctx(packed.data(), room.data(), room.size(), 1) != std::ssize(room))
    throw Failure(SLUICE_FAILED, "it sent a frame that does not unpack");
}

}  // namespace sluice::dataplane::sockets
