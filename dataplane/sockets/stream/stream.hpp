#pragma once

#include <sys/uio.h>

#include <memory>
#include <optional>

#include "dataplane/connection/handshake.hpp"
#include "dataplane/sockets/stream/buffer.hpp"

namespace sluice::dataplane::sockets {

using Pieces = std::span<const iovec>;

inline iovec piece_of(ByteView bytes) {
  return {const_cast<std::byte*>(bytes.data()), bytes.size()};
}

// A position in scattered memory.
class PieceCursor {
 public:
  explicit PieceCursor(Pieces pieces) : rest_(pieces) { advance(0); }

  [[nodiscard]] bool at_end() const { return rest_.empty(); }
  [[nodiscard]] std::size_t passed() const { return passed_; }
  // What is left of the current piece.
  [[nodiscard]] std::span<std::byte> front() const {
    return {static_cast<std::byte*>(rest_.front().iov_base) + offset_,
            rest_.front().iov_len - offset_};
  }
  void advance(std::size_t bytes);
  // These two copy as much as fits, move past it, and say how much it was.
  std::size_t gather(std::span<std::byte> room);
  std::size_t scatter(ByteView bytes);

 private:
  Pieces rest_;
  std::size_t offset_ = 0;
  std::size_t passed_ = 0;
};

class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  // Gives the bytes received. If they fill the room, more may be waiting that the socket does not
  // announce. Throws when the connection is over.
  virtual std::size_t receive(Pieces room) = 0;
  std::size_t receive_into(std::span<std::byte> room) {
    return receive(std::array{piece_of(room)});
  }
};

// The bytes of a proven connection, in clear or encrypted. No call blocks.
class Stream : public Source {
 public:
  // Call this first, and again when the socket is readable, until it is true.
  virtual bool establish() { return true; }
  // Gives the bytes taken, which are fewer than all only if the socket is full. With `more`, they
  // may wait for the next call's.
  virtual std::size_t send(Pieces pieces, bool more) = 0;
  // As the function send_file.
  virtual std::optional<std::size_t> send_from_file(int /*file*/, std::uint64_t /*offset*/,
                                                    std::size_t /*length*/) {
    return std::nullopt;
  }
  // True once the socket has all that was taken.
  virtual bool flush() { return true; }

  // Both count what went through the socket.
  [[nodiscard]] virtual std::uint64_t total_sent() const = 0;
  [[nodiscard]] virtual std::uint64_t total_received() const = 0;
};

// It borrows the socket.
class PlainStream final : public Stream {
 public:
  explicit PlainStream(int socket) : socket_(socket) {}

  std::size_t receive(Pieces room) override;
  std::size_t send(Pieces pieces, bool more) override;
  std::optional<std::size_t> send_from_file(int file, std::uint64_t offset,
                                            std::size_t length) override;
  [[nodiscard]] std::uint64_t total_sent() const override { return sent_; }
  [[nodiscard]] std::uint64_t total_received() const override { return received_; }

 private:
  int socket_;
  std::uint64_t sent_ = 0;
  std::uint64_t received_ = 0;
};

}  // namespace sluice::dataplane::sockets
