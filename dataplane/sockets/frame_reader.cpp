#include "dataplane/sockets/frame_reader.hpp"

#include <climits>

#include "dataplane/sockets/stream/codec.hpp"

namespace sluice::dataplane::sockets {

static_assert(longest_packed_frame + sizeof(FrameHeader) <= Buffer::capacity);

std::size_t FrameReader::receive(Pieces room) {
  PieceCursor cursor(room);
  for (bool flowing = true; flowing && !cursor.at_end();) {
    if (!unpacked_.empty())
      unpacked_.consume(cursor.scatter(unpacked_.filled()));
    else if (left_ == 0)
      flowing = receive_header();
    else
      flowing = header_.packed_size == 0 ? receive_plain(cursor) : receive_packed(cursor);
  }
  return cursor.passed();
}

std::optional<double> FrameReader::ratio() const {
  if (total_saved_ == 0) return std::nullopt;
  return static_cast<double>(total_plain_) / static_cast<double>(total_plain_ - total_saved_);
}

bool FrameReader::receive_header() {
  header_filled_ += frames_.receive_into(base::writable_bytes_of(header_).subspan(header_filled_));
  if (header_filled_ < sizeof header_) return false;
  header_filled_ = 0;
  const auto [plain, packed] = header_;
  if (packed >= plain || (packed != 0 && plain > longest_packed_frame))
    throw Failure(SLUICE_FAILED, "it sent a frame of an impossible size");
  left_ = packed != 0 ? packed : plain;
  total_plain_ += plain;
  total_saved_ += plain - left_;
  return true;
}

bool FrameReader::receive_plain(PieceCursor& cursor) {
  std::array<iovec, IOV_MAX> pieces;
  std::size_t count = 0;
  std::size_t wanted = 0;
  for (PieceCursor ahead = cursor; !ahead.at_end() && wanted < left_ && count < pieces.size();) {
    const std::size_t size = std::min(ahead.front().size(), left_ - wanted);
    pieces[count++] = piece_of(ahead.front().first(size));
    ahead.advance(size);
    wanted += size;
  }
  const std::size_t received = frames_.receive({pieces.data(), count});
  cursor.advance(received);
  left_ -= received;
  return received == wanted;
}

bool FrameReader::receive_packed(PieceCursor& cursor) {
  const std::size_t received = frames_.receive_into(packed_.room().first(left_));
  packed_.grow(received);
  left_ -= received;
  if (left_ > 0) return false;
  const std::size_t size = header_.plain_size;
  if (cursor.front().size() >= size) {
    unpack(packed_.filled(), cursor.front().first(size));
    cursor.advance(size);
  } else {
    unpack(packed_.filled(), unpacked_.room().first(size));
    unpacked_.grow(size);
  }
  packed_.consume(packed_.size());
  return true;
}

}  // namespace sluice::dataplane::sockets
