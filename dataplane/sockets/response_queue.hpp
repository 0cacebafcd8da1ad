#pragma once

#include <deque>

#include "dataplane/sockets/framing.hpp"
#include "dataplane/sockets/stream/io_vector.hpp"

namespace sluice::dataplane::sockets {

// What a writer still owes one reader. It refers to the regions' bytes, and holds none of them.
class ResponseQueue {
 public:
  void add(const ReadRequest& request, const RegionTable::Memory* memory);
  // Stops referring to the region. Responses that still needed it fail.
  void withdraw(RegionId region) noexcept;
  // Sends until all or `most` bytes are sent, or the socket is full. Gives the bytes sent.
  std::size_t send(Stream& stream, IoVector& io_vector, std::size_t most);
  [[nodiscard]] bool empty() const { return pieces_.empty(); }
  [[nodiscard]] std::uint64_t owed() const { return owed_; }

  // The next `most` bytes, or all. If they are scattered, they are copied to the empty `scratch`.
  ByteView peek(std::size_t most, Buffer& scratch) const;
  // The reader's hint for those bytes.
  [[nodiscard]] std::size_t element_size() const;
  void consume(std::size_t bytes);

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
    std::uint8_t element_size;
  };
  struct SendResult {
    std::size_t sent;
    bool socket_full;
  };

  SendResult send_from_file(Stream& stream, std::size_t most);
  SendResult send_from_memory(Stream& stream, IoVector& io_vector, std::size_t most);

  std::deque<Response> responses_;  // Pieces point to the trailers, so these must not move.
  std::vector<Piece> pieces_;
  std::size_t next_ = 0;
  std::uint64_t owed_ = 0;
};

}  // namespace sluice::dataplane::sockets
