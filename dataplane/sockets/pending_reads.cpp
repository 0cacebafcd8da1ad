#include "dataplane/sockets/pending_reads.hpp"

namespace sluice::dataplane::sockets {
namespace {

constexpr std::size_t most_pending_pieces = 16384;

}  // namespace

bool PendingReads::full() const { return pieces_.size() >= most_pending_pieces; }

void PendingReads::add(const std::shared_ptr<SharedRead>& read, RegionId region,
                       std::span<const sluice_segment> segments, std::uint64_t element_size) {
  do {
    const std::size_t count = std::min(segments.size(), most_ranges);
    add_request(read, region, segments.first(count), element_size <= UINT8_MAX ? element_size : 0);
    segments = segments.subspan(count);
  } while (!segments.empty());
}

void PendingReads::add_request(const std::shared_ptr<SharedRead>& read, RegionId region,
                               std::span<const sluice_segment> segments,
                               std::uint8_t element_size) {
  const std::uint32_t sequence = next_sequence_++;
  base::append_value(requests_, RequestHeader{.element_size = element_size,
                                              .count = static_cast<std::uint16_t>(segments.size()),
                                              .sequence = sequence,
                                              .region = region});
  for (const sluice_segment& segment : segments) {
    base::append_value(requests_, Range{segment.offset, segment.length});
    if (segment.length > 0) expect({static_cast<std::byte*>(segment.destination), segment.length});
  }
  expected_.push_back({bytes_expected_ + sizeof(Trailer), sequence, read});
  expect(base::writable_bytes_of(expected_.back().trailer));
}

void PendingReads::expect(std::span<std::byte> piece) {
  pieces_.push_back(piece);
  bytes_expected_ += piece.size();
}

bool PendingReads::send(Stream& stream) {
  if (!requests_.empty())
    requests_.erase(requests_.begin(),
                    requests_.begin() + stream.send(std::array{piece_of(requests_)}, false));
  return stream.flush() && requests_.empty();
}

bool PendingReads::receive(Source& source, IoVector& io_vector) {
  for (std::size_t total = 0; !empty() && total < bytes_per_turn;) {
    io_vector.clear();
    for (const std::span<std::byte> piece : pieces_)
      if (!io_vector.add(piece)) break;
    const std::size_t received = io_vector.receive(source);
    consume(received);
    finish_answered();
    if (received < io_vector.size()) return false;
    total += received;
  }
  return !empty();
}

void PendingReads::consume(std::size_t bytes) {
  bytes_received_ += bytes;
  for (; bytes > 0 && bytes >= pieces_.front().size(); pieces_.pop_front())
    bytes -= pieces_.front().size();
  if (bytes > 0) pieces_.front() = pieces_.front().subspan(bytes);
}

void PendingReads::finish_answered() {
  for (; !empty() && expected_.front().end <= bytes_received_; expected_.pop_front()) {
    const Expected& answer = expected_.front();
    if (const auto failure = failure_in(answer.trailer, answer.sequence))
      answer.read->fail(*failure);
  }
}

void PendingReads::fail_all(const Failure& failure) noexcept {
  for (const Expected& answer : expected_) answer.read->fail(failure);
  expected_.clear();
  pieces_.clear();
}

}  // namespace sluice::dataplane::sockets
