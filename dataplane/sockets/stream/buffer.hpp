#pragma once

#include <memory>
#include <vector>

#include "base/bytes.hpp"

namespace sluice::dataplane::sockets {

// A queue of bytes that has memory only while it is in use, so that thousands of idle connections
// cost none.
class Buffer {
 public:
  // A frame, with room for its header or for TLS's.
  static constexpr std::size_t capacity = std::size_t{260} << 10;

  // The memory that a context's buffers are not using. It outlives them.
  class Spares {
   public:
    Spares() { blocks_.reserve(most); }

   private:
    friend class Buffer;
    static constexpr std::size_t most = 4;
    std::vector<std::unique_ptr<std::byte[]>> blocks_;
  };

  explicit Buffer(Spares& spares) : spares_(spares) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { consume(size()); }

  [[nodiscard]] std::size_t size() const { return end_ - begin_; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] std::span<std::byte> filled() const { return {block_.get() + begin_, size()}; }
  // Write here, and then say how much with `grow`, even if it was nothing.
  std::span<std::byte> room();
  void grow(std::size_t bytes) noexcept;
  void consume(std::size_t bytes) noexcept;

 private:
  void release_if_empty() noexcept;

  Spares& spares_;
  std::unique_ptr<std::byte[]> block_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace sluice::dataplane::sockets
