#include "dataplane/sockets/response_queue.hpp"

#include "dataplane/sockets/send_file.hpp"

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
    if (code == ResponseCode::served)
      pieces_.push_back(
          {&memory->bytes[offset], length, length >= send_file_from ? memory->fd : -1, offset});
    else
      pieces_.push_back({nullptr, length});
  }
  responses_.push_back({header.region, first_piece, pieces_.size(), {header.sequence, code}});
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

void ResponseQueue::send(int socket, IoVector& io_vector) {
  // The turn is not over just before a trailer, which the reader is waiting for.
  for (std::size_t total = 0; !empty() && total <= bytes_per_turn;) {
    const SendResult progress =
        pieces_[next_].file >= 0 ? send_from_file(socket) : send_from_memory(socket, io_vector);
    consume(progress.sent);
    if (progress.socket_full) return;
    total += progress.sent;
  }
}

ResponseQueue::SendResult ResponseQueue::send_from_file(int socket) {
  Piece& piece = pieces_[next_];
  const std::size_t length = std::min<std::uint64_t>(piece.length, bytes_per_turn);
  const std::optional<std::size_t> sent = send_file(socket, piece.file, piece.file_offset, length);
  if (sent) return {*sent, *sent < length};
  piece.file = -1;
  return {0, false};
}

ResponseQueue::SendResult ResponseQueue::send_from_memory(int socket, IoVector& io_vector) {
  io_vector.clear();
  for (std::size_t i = next_; i < pieces_.size() && pieces_[i].file < 0; ++i) {
    const Piece& piece = pieces_[i];
    const std::span<std::byte> bytes =
        piece.data != nullptr ? std::span(piece.data, piece.length) : padding(piece.length);
    if (!io_vector.add(bytes) || bytes.size() < piece.length) break;
  }
  const std::size_t sent = io_vector.send(socket);
  return {sent, sent < io_vector.size()};
}

void ResponseQueue::consume(std::size_t bytes) {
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
