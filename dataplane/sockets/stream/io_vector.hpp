#pragma once

#include <memory>
#include <span>
#include <vector>

#include "dataplane/sockets/stream/stream.hpp"

namespace sluice::dataplane::sockets {

// How much one connection moves before the others get their turn.
inline constexpr std::size_t bytes_per_turn = std::size_t{4} << 20;

// Scattered memory for one system call. Long pieces go to the kernel as they lie. Short ones are
// packed side by side, since the kernel spends more on an iovec than memcpy does on its bytes.
// Nothing is kept from one call to the next, so all connections of a context share one.
class IoVector {
 public:
  IoVector();

  void clear();
  // Takes the piece, or its front. False once it is full.
  bool add(std::span<std::byte> piece);
  [[nodiscard]] std::size_t size() const { return size_; }

  // Both give the bytes moved, or 0 if the call would have blocked.
  std::size_t send(Stream& stream);
  std::size_t receive(Source& source);

 private:
  struct Packed {
    std::span<std::byte> home;
    std::byte* slot;
    std::size_t position;  // Among all the bytes.
  };

  void pack(std::span<std::byte> piece);

  std::vector<iovec> vectors_;
  std::vector<Packed> packed_;
  std::unique_ptr<std::byte[]> scratch_;
  std::size_t scratch_used_ = 0;
  std::size_t size_ = 0;
};

// What a context's connections use by turns.
struct Workspace {
  IoVector io_vector;
  Buffer::Spares spares;
};

}  // namespace sluice::dataplane::sockets
