#pragma once

#include <deque>

#include "dataplane/sockets/framing.hpp"
#include "dataplane/sockets/io_vector.hpp"

namespace sluice::dataplane::sockets {

// What a writer still owes one reader. It refers to the regions' bytes, and holds none of them.
class ResponseQueue {
 public:
  void add(const ReadRequest& request, const RegionTable::Memory* memory);
  // Stops referring to the region. Responses that still needed it fail.
  void withdraw(RegionId region) noexcept;
  // Sends until all is sent, the socket is full or the turn is over.
  void send(int socket, IoVector& io_vector);
  [[nodiscard]] bool empty() const { return pieces_.empty(); }

 private:
  struct Piece {
    std::byte* data;  // Null for padding.
    std::uint64_t length;
    int file = -1;  // Set if the piece is to be sent from this file.
    std::uint64_t file_offset = 0;
  };
  struct Response {
    RegionId region;
    std::size_t first_piece;
    std::size_t trailer_piece;
    Trailer trailer;
  };
  struct SendResult {
    std::size_t sent;
    bool socket_full;
  };

  SendResult send_from_file(int socket);
  SendResult send_from_memory(int socket, IoVector& io_vector);
  void consume(std::size_t bytes);

  std::deque<Response> responses_;  // Pieces point to the trailers, so these must not move.
  std::vector<Piece> pieces_;
  std::size_t next_ = 0;
};

}  // namespace sluice::dataplane::sockets
