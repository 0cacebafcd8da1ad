#include "dataplane/sockets/frame_writer.hpp"

#include <linux/sockios.h>
#include <sys/ioctl.h>

#include "dataplane/sockets/stream/codec.hpp"

namespace sluice::dataplane::sockets {
namespace {

constexpr std::size_t longest_plain_frame = std::size_t{1} << 20;
// Less than this takes a round trip, packed or not.
constexpr std::size_t worth_a_thought = std::size_t{16} << 10;
constexpr std::chrono::milliseconds shortest_look_interval{2};
constexpr std::chrono::milliseconds longest_look_interval{250};
// Less may only be waiting for a delayed acknowledgement.
constexpr std::uint64_t least_backlog = std::uint64_t{128} << 10;

std::uint64_t queue_length(int socket, unsigned long which) {
  int bytes = 0;
  return ioctl(socket, which, &bytes) == 0 ? bytes : 0;
}

}  // namespace

void FrameWriter::send(ResponseQueue& responses, IoVector& io_vector) {
  const std::uint64_t owed = responses.owed();
  for (;;) {
    if (!output_.empty()) {
      output_.consume(stream_.send(std::array{piece_of(output_.filled())}, plain_left_ > 0));
      if (!output_.empty()) return;
    }
    if (plain_left_ > 0) plain_left_ -= responses.send(stream_, io_vector, plain_left_);
    if (plain_left_ > 0 || responses.empty() || owed - responses.owed() > bytes_per_turn) return;
    start_frame(responses);
  }
}

void FrameWriter::start_frame(ResponseQueue& responses) {
  bool packs = compression_ != SLUICE_COMPRESSION_AUTO;
  if (!packs && responses.owed() >= worth_a_thought) {
    packs = policy_.should_pack();
    look_interval_ = shortest_look_interval;
    next_look_.start(look_interval_);
  }
  if (!packs) {
    start_plain_frame(std::min<std::uint64_t>(responses.owed(), longest_plain_frame));
    policy_.passed_over(plain_left_);
  } else if (!start_packed_frame(responses)) {
    start_plain_frame(std::min<std::uint64_t>(responses.owed(), longest_packed_frame));
  }
}

// False if the bytes do not shrink.
bool FrameWriter::start_packed_frame(ResponseQueue& responses) {
  const Clock::time_point start = Clock::now();
  Buffer scratch(spares_);
  const ByteView plain = responses.peek(longest_packed_frame, scratch);
  const std::span<std::byte> room = output_.room();
  const std::size_t size = pack(compression_, responses.element_size(), plain,
                                room.subspan(sizeof(FrameHeader), plain.size() - 1));
  policy_.packed(plain.size(), size != 0 ? size : plain.size(), Clock::now() - start);
  if (size == 0) return false;
  const FrameHeader header{static_cast<std::uint32_t>(plain.size()),
                           static_cast<std::uint32_t>(size)};
  std::memcpy(room.data(), &header, sizeof header);
  output_.grow(sizeof header + size);
  responses.consume(plain.size());
  return true;
}

void FrameWriter::start_plain_frame(std::size_t size) {
  const FrameHeader header{static_cast<std::uint32_t>(size), 0};
  std::memcpy(output_.room().data(), &header, sizeof header);
  output_.grow(sizeof header);
  plain_left_ = size;
}

// What the peer acknowledges while more is on its way shows the rate of the whole path.
// The looks thin out while nothing new is sent, as to a reader that is stopped.
void FrameWriter::look_at_link() {
  const std::uint64_t on_its_way = queue_length(socket_, SIOCOUTQ);
  if (on_its_way < least_backlog) return backlog_.reset();
  const Backlog now{Clock::now(), stream_.total_sent() - on_its_way};
  const bool has_moved = backlog_ && now.carried != backlog_->carried;
  if (has_moved) policy_.link_carried(now.carried - backlog_->carried, now.time - backlog_->time);
  // With all sent and nothing acknowledged, the time shows only how long the link is.
  if (!backlog_ || has_moved || queue_length(socket_, SIOCOUTQNSD) == 0) backlog_ = now;
  next_look_.start(look_interval_);
  look_interval_ = std::min<Clock::duration>(2 * look_interval_, longest_look_interval);
}

}  // namespace sluice::dataplane::sockets
