#pragma once

#include <deque>

#include "dataplane/common/completions.hpp"
#include "dataplane/sockets/framing.hpp"
#include "dataplane/sockets/io_vector.hpp"

namespace sluice::dataplane::sockets {

// A reader's unfinished reads from one writer: the requests to send, and where their answers go.
class PendingReads {
 public:
  explicit PendingReads(Completions& completions) : completions_(completions) {}

  [[nodiscard]] bool empty() const { return expected_.empty(); }
  [[nodiscard]] bool full() const;

  // If this throws, the read gets no completion, and the connection is of no more use.
  void add(RegionId region, std::span<const sluice_segment> segments, std::uint64_t token,
           std::uint64_t element_size = 0);
  // True if no request is left to send.
  bool send(Stream& stream);
  // Receives until nothing is pending, the source is dry or the turn is over. True in the last
  // case.
  bool receive(Source& source, IoVector& io_vector);
  void fail_all(const Failure& failure) noexcept;

 private:
  // One request's answer. A read of very many segments takes several.
  struct Expected {
    std::uint64_t end;  // The count of received bytes at which it is complete.
    std::uint32_t sequence;
    Trailer trailer{};
    std::optional<std::uint64_t> token;  // On a read's last request.
  };

  void add_request(RegionId region, std::span<const sluice_segment> segments,
                   std::uint8_t element_size);
  void expect(std::span<std::byte> piece);
  void consume(std::size_t bytes);
  void finish_answered();

  Completions& completions_;
  base::Bytes requests_;
  std::deque<Expected> expected_;  // Pieces point to the trailers, so these must not move.
  std::deque<std::span<std::byte>> pieces_;
  std::uint32_t next_sequence_ = 0;
  std::uint64_t bytes_expected_ = 0;
  std::uint64_t bytes_received_ = 0;
  std::optional<Failure> failure_;  // Of the read whose answers are arriving.
};

}  // namespace sluice::dataplane::sockets
