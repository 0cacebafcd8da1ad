#include "dataplane/sockets/stream/io_vector.hpp"

#include <climits>
#include <cstring>

namespace sluice::dataplane::sockets {
namespace {

constexpr std::size_t pack_below = 512;
constexpr std::size_t scratch_size = std::size_t{256} << 10;
constexpr std::size_t most_packed = 4096;

}  // namespace

IoVector::IoVector() : scratch_(std::make_unique_for_overwrite<std::byte[]>(scratch_size)) {
  vectors_.reserve(IOV_MAX);
  packed_.reserve(most_packed);
}

void IoVector::clear() {
  vectors_.clear();
  packed_.clear();
  scratch_used_ = 0;
  size_ = 0;
}

bool IoVector::add(std::span<std::byte> piece) {
  if (piece.size() < pack_below) {
    pack(piece);
  } else {
    piece = piece.first(std::min(piece.size(), bytes_per_turn));
    vectors_.push_back({piece.data(), piece.size()});
  }
  size_ += piece.size();
  return size_ < bytes_per_turn && vectors_.size() < IOV_MAX && packed_.size() < most_packed &&
         scratch_used_ + pack_below <= scratch_size;
}

void IoVector::pack(std::span<std::byte> piece) {
  std::byte* const slot = &scratch_[scratch_used_];
  const bool follows_packed =
      !packed_.empty() && packed_.back().position + packed_.back().home.size() == size_;
  if (follows_packed)
    vectors_.back().iov_len += piece.size();
  else
    vectors_.push_back({slot, piece.size()});
  packed_.push_back({piece, slot, size_});
  scratch_used_ += piece.size();
}

std::size_t IoVector::send(Stream& stream) {
  for (const Packed& piece : packed_) std::memcpy(piece.slot, piece.home.data(), piece.home.size());
  return stream.send(vectors_, false);
}

std::size_t IoVector::receive(Source& source) {
  const std::size_t received = source.receive(vectors_);
  for (const Packed& piece : packed_) {
    if (piece.position >= received) break;
    std::memcpy(piece.home.data(), piece.slot,
                std::min(piece.home.size(), received - piece.position));
  }
  return received;
}

}  // namespace sluice::dataplane::sockets
