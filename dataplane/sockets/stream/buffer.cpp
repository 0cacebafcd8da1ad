#include "dataplane/sockets/stream/buffer.hpp"

namespace sluice::dataplane::sockets {

std::span<std::byte> Buffer::room() {
  if (!block_ && spares_.blocks_.empty()) {
    block_ = std::make_unique_for_overwrite<std::byte[]>(capacity);
  } else if (!block_) {
    block_ = std::move(spares_.blocks_.back());
    spares_.blocks_.pop_back();
  }
  return {block_.get() + end_, capacity - end_};
}

void Buffer::grow(std::size_t bytes) noexcept {
  end_ += bytes;
  release_if_empty();
}

void Buffer::consume(std::size_t bytes) noexcept {
  begin_ += bytes;
  release_if_empty();
}

void Buffer::release_if_empty() noexcept {
  if (!empty()) return;
  begin_ = end_ = 0;
  if (block_ && spares_.blocks_.size() < Spares::most) spares_.blocks_.push_back(std::move(block_));
  block_.reset();
}

}  // namespace sluice::dataplane::sockets
