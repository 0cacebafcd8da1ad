#include "dataplane/sockets/framing.hpp"

namespace sluice::dataplane::sockets {

std::optional<ReadRequest> ReadRequest::parse(ByteView bytes) {
  if (bytes.size() < sizeof(RequestHeader)) return std::nullopt;
  const auto header = base::load<RequestHeader>(bytes);
  if (header.mark != RequestHeader::expected_mark) throw Failure(SLUICE_INVALID, "it sent garbage");
  if (header.count > most_ranges)
    throw Failure(SLUICE_INVALID, "it asked for " + std::to_string(header.count) +
                                      " ranges at once, and the limit is " +
                                      std::to_string(most_ranges));
  const ByteView body = bytes.subspan(sizeof header);
  if (body.size() < header.count * sizeof(Range)) return std::nullopt;
  const ReadRequest request(header, body.first(header.count * sizeof(Range)));
  for (std::size_t i = 0; i < header.count; ++i)
    if (request.range(i).length > longest_range)
      throw Failure(SLUICE_INVALID, "it asked for a range of more than 256 TiB");
  return request;
}

ResponseCode ReadRequest::judge(const RegionTable::Memory* memory) const {
  if (memory == nullptr) return ResponseCode::no_such_region;
  for (std::size_t i = 0; i < header_.count; ++i)
    if (!base::lies_within(range(i).offset, range(i).length, memory->bytes.size()))
      return ResponseCode::outside_region;
  return ResponseCode::served;
}

std::optional<Failure> failure_in(const Trailer& trailer, std::uint32_t sequence) {
  if (trailer.sequence == sequence) {
    switch (trailer.code) {
      case ResponseCode::served:
        return std::nullopt;
      case ResponseCode::no_such_region:
        return no_such_region();
      case ResponseCode::outside_region:
        return Failure(SLUICE_INVALID, "a range lies outside the writer's region");
    }
  }
  throw Failure(SLUICE_FAILED, "it sent garbage");
}

}  // namespace sluice::dataplane::sockets
