#pragma once

#include "dataplane/sockets/stream/stream.hpp"

namespace sluice::dataplane::sockets {

// A quarter of what RFC 8446 allows AES-GCM.
inline constexpr std::uint64_t default_records_per_key = 6'000'000;

// TLS 1.3 with a pre-shared key, if the session is encrypted. It borrows the socket.
std::unique_ptr<Stream> open_stream(int socket, std::uint32_t role, const Session& session,
                                    Buffer::Spares& spares,
                                    std::uint64_t records_per_key = default_records_per_key);

}  // namespace sluice::dataplane::sockets
