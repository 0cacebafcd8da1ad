// The sockets plane's wire format, after the handshake. Nothing here touches a socket.
//
//   reader -> RequestHeader, Range * count      any number of these, without waiting
//   writer -> the ranges' bytes, Trailer        in the same order
//
// An answer always has the length that was asked for, with zeros for bytes that the writer cannot
// give, and its response code comes last. So a reader receives straight into its destinations with
// no header to look at first, and a region can go away in mid-answer without harm to other reads.
//
// If the session may compress, the writer cuts all that it sends into frames, each behind a
// FrameHeader. If the session is encrypted, all of this travels inside TLS.
#pragma once

#include <optional>

#include "dataplane/common/regions.hpp"
#include "dataplane/connection/handshake.hpp"

namespace sluice::dataplane::sockets {

inline constexpr Protocol protocol{{"sluice-tcp"}, 2};

struct RequestHeader {
  static constexpr std::uint8_t expected_mark = 0x52;
  std::uint8_t mark = expected_mark;
  std::uint8_t element_size = 0;  // 0 if it is unknown.
  std::uint16_t count = 0;
  std::uint32_t sequence = 0;
  RegionId region = 0;
};

struct Range {
  std::uint64_t offset;
  std::uint64_t length;
};

// No value is 0, so that padding is never taken for a trailer.
enum class ResponseCode : std::uint32_t { served = 0x59414b4f, no_such_region, outside_region };

struct Trailer {
  std::uint32_t sequence;
  ResponseCode code;
};

struct FrameHeader {
  std::uint32_t plain_size;
  std::uint32_t packed_size;  // 0 if the bytes follow as they are.
};

// Of a packed frame, which a reader must hold whole. Others go straight to their destinations.
inline constexpr std::size_t longest_packed_frame = std::size_t{256} << 10;
inline constexpr std::size_t most_ranges = 1024;
inline constexpr std::uint64_t longest_range = std::uint64_t{1} << 48;
inline constexpr std::size_t longest_request = sizeof(RequestHeader) + most_ranges * sizeof(Range);

// A view of one request's bytes.
class ReadRequest {
 public:
  // Empty if more bytes are needed. Throws SLUICE_INVALID as soon as they cannot be a request.
  static std::optional<ReadRequest> parse(ByteView bytes);

  [[nodiscard]] const RequestHeader& header() const { return header_; }
  [[nodiscard]] std::size_t size() const { return sizeof header_ + ranges_.size(); }
  [[nodiscard]] Range range(std::size_t index) const {
    return base::load<Range>(ranges_.subspan(index * sizeof(Range)));
  }
  // What a writer answers if its table gives this memory for the request's region.
  [[nodiscard]] ResponseCode judge(const RegionTable::Memory* memory) const;

 private:
  ReadRequest(const RequestHeader& header, ByteView ranges) : header_(header), ranges_(ranges) {}

  RequestHeader header_;
  ByteView ranges_;
};

// Why the request failed, if it did. Throws SLUICE_FAILED if this is not that request's trailer.
std::optional<Failure> failure_in(const Trailer& trailer, std::uint32_t sequence);

}  // namespace sluice::dataplane::sockets
