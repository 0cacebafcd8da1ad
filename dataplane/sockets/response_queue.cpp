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

void Answers::add(const Request& request, const RegionTable::Memory* memory) {
  const RequestHeader& header = request.header();
  const Outcome outcome = request.judge(memory);
  const std::size_t first_piece = pieces_.size();
  for (std::size_t i = 0; i < header.count; ++i) {
    const auto [offset, length] = request.range(i);
    if (length == 0) continue;
    if (outcome == Outcome::served)
      pieces_.push_back(
          {&memory->bytes[offset], length, length >= send_file_from ? memory->fd : -1, offset});
    else
      pieces_.push_back({nullptr, length});
  }
  answers_.push_back({header.region, first_piece, pieces_.size(), {header.sequence, outcome}});
  pieces_.push_back({writable_bytes_of(answers_.back().trailer).data(), sizeof(Trailer)});
}

void Answers::withdraw(RegionId region) noexcept {
  for (Answer& answer : answers_) {
    if (answer.region != region) continue;
    for (std::size_t i = std::max(answer.first_piece, next_); i < answer.trailer_piece; ++i) {
      pieces_[i] = {nullptr, pieces_[i].length};
      answer.trailer.outcome = Outcome::no_such_region;
    }
  }
}

void Answers::send(int socket, Batch& batch) {
  // The turn is not over just before a trailer, which the reader is waiting for.
  for (std::size_t total = 0; !empty() && total <= bytes_per_turn;) {
    const Progress progress =
        pieces_[next_].file >= 0 ? send_from_file(socket) : send_from_memory(socket, batch);
    consume(progress.sent);
    if (progress.socket_full) return;
    total += progress.sent;
  }
}

Answers::Progress Answers::send_from_file(int socket) {
  Piece& piece = pieces_[next_];
  const std::size_t length = std::min<std::uint64_t>(piece.length, bytes_per_turn);
  const std::optional<std::size_t> sent = send_file(socket, piece.file, piece.file_offset, length);
  if (sent) return {*sent, *sent < length};
  piece.file = -1;
  return {0, false};
}

Answers::Progress Answers::send_from_memory(int socket, Batch& batch) {
  batch.clear();
  for (std::size_t i = next_; i < pieces_.size() && pieces_[i].file < 0; ++i) {
    const Piece& piece = pieces_[i];
    const std::span<std::byte> bytes =
        piece.data != nullptr ? std::span(piece.data, piece.length) : padding(piece.length);
    if (!batch.add(bytes) || bytes.size() < piece.length) break;
  }
  const std::size_t sent = batch.send(socket);
  return {sent, sent < batch.size()};
}

void Answers::consume(std::size_t bytes) {
  for (; next_ < pieces_.size() && bytes >= pieces_[next_].length; ++next_)
    bytes -= pieces_[next_].length;
  if (next_ == pieces_.size()) {
    answers_.clear();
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
