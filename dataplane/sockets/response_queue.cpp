#include "dataplane/sockets/response_queue.hpp"

#include <algorithm>

namespace sluice::dataplane::sockets {
namespace {

// A shorter run is cheaper to copy than to give system calls of its own.
constexpr std::uint64_t send_file_from = std::uint64_t{64} << 10;

std::span<std::byte> padding(std::uint64_t length) {
  static std::array<std::byte, std::size_t{64} << 10> zeros{};
  return std::span(zeros).first(std::min<std::uint64_t>(length, zeros.size()));
}

}  // namespace

void ResponseQueue::add(const ReadRequest& request, const RegionTable::Memory* memory) {
  const RequestHeader& header = request.header();
  const ResponseCode code = request.judge(memory);
  const std::size_t first_piece = pieces_.size();
  for (std::size_t i = 0; i < header.count; ++i) {
    const auto [offset, length] = request.range(i);
    if (length == 0) continue;
    owed_ += length;
    if (code == ResponseCode::served)
      pieces_.push_back(
          {&memory->bytes[offset], length, length >= send_file_from ? memory->fd : -1, offset});
    else
      pieces_.push_back({nullptr, length});
  }
  responses_.push_back(
      {header.region, first_piece, pieces_.size(), {header.sequence, code}, header.element_size});
  owed_ += sizeof(Trailer);
  pieces_.push_back({base::writable_bytes_of(responses_.back().trailer).data(), sizeof(Trailer)});
}

void ResponseQueue::withdraw(RegionId region) noexcept {
  for (Response& response : responses_) {
    if (response.region != region) continue;
    for (std::size_t i = std::max(response.first_piece, next_); i < response.trailer_piece; ++i) {
      pieces_[i] = {nullptr, pieces_[i].length};
      response.trailer.code = ResponseCode::no_such_region;
    }
  }
}

std::size_t ResponseQueue::send(Stream& stream, IoVector& io_vector, std::size_t most) {
  std::size_t total = 0;
  while (!empty() && total < most) {
    const SendResult progress = pieces_[next_].file >= 0
                                    ? send_from_file(stream, most - total)
                                    : send_from_memory(stream, io_vector, most - total);
    consume(progress.sent);
    total += progress.sent;
    if (progress.socket_full) break;
  }
  return total;
}

ResponseQueue::SendResult ResponseQueue::send_from_file(Stream& stream, std::size_t most) {
  Piece& piece = pieces_[next_];
  const std::size_t length = std::min<std::uint64_t>(piece.length, most);
  const std::optional<std::size_t> sent =
      stream.send_from_file(piece.file, piece.file_offset, length);
  if (sent) return {*sent, *sent < length};
  piece.file = -1;
  return {0, false};
}

ResponseQueue::SendResult ResponseQueue::send_from_memory(Stream& stream, IoVector& io_vector,
                                                          std::size_t most) {
  io_vector.clear();
  for (std::size_t i = next_; i < pieces_.size() && pieces_[i].file < 0 && io_vector.size() < most;
       ++i) {
    const Piece& piece = pieces_[i];
    const std::size_t length = std::min<std::uint64_t>(piece.length, most - io_vector.size());
    const std::span<std::byte> bytes =
        piece.data != nullptr ? std::span(piece.data, length) : padding(length);
    if (!io_vector.add(bytes) || bytes.size() < piece.length) break;
  }
  const std::size_t sent = io_vector.send(stream);
  return {sent, sent < io_vector.size()};
}

ByteView ResponseQueue::peek(std::size_t most, Buffer& scratch) const {
  const std::size_t size = std::min<std::uint64_t>(owed_, most);
  if (const Piece& first = pieces_[next_]; first.data != nullptr && first.length >= size)
    return {first.data, size};
  for (std::size_t i = next_; scratch.size() < size; ++i) {
    const std::size_t length = std::min<std::uint64_t>(pieces_[i].length, size - scratch.size());
    if (pieces_[i].data != nullptr)
      std::memcpy(scratch.room().data(), pieces_[i].data, length);
    else
      std::memset(scratch.room().data(), 0, length);
    scratch.grow(length);
  }
  return scratch.filled();
}

std::size_t ResponseQueue::element_size() const {
  const auto response = std::ranges::upper_bound(responses_, next_, {}, &Response::trailer_piece);
  return response != responses_.end() ? response->element_size : 0;
}

void ResponseQueue::consume(std::size_t bytes) {
  owed_ -= bytes;
  for (; next_ < pieces_.size() && bytes >= pieces_[next_].length; ++next_)
    bytes -= pieces_[next_].length;
  if (next_ == pieces_.size()) {
    responses_.clear();
    pieces_.clear();
    next_ = 0;
    return;
  }
  Piece& piece = pieces_[next_];
  if (piece.data != nullptr) piece.data += bytes;
  piece.length -= bytes;
  piece.file_offset += bytes;
}

}  // namespace sluice::dataplane::sockets
