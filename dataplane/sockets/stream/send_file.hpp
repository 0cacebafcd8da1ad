#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace sluice::dataplane::sockets {

// Lends a file's pages to the socket instead of copying them, and raises no SIGPIPE. Gives the
// bytes sent, 0 if the call would have blocked, and nothing if this file cannot be sent that way.
std::optional<std::size_t> send_file(int socket, int file, std::uint64_t offset,
                                     std::size_t length);

}  // namespace sluice::dataplane::sockets
