#pragma once

#include <deque>

#include "dataplane/common/completions.hpp"
#include "dataplane/sockets/framing.hpp"
#include "dataplane/sockets/stream/io_vector.hpp"

namespace sluice::dataplane::sockets {

// One of the host's reads. Its requests share it, and it is complete when the last of them lets go.
class SharedRead {
 public:
  SharedRead(Completions& completions, std::uint64_t token)
      : completions_(completions), token_(token) {}
  SharedRead(const SharedRead&) = delete;
  SharedRead& operator=(const SharedRead&) = delete;
  ~SharedRead() {
    if (accepted_) completions_.finish(token_, failure_);
  }

  // Without this, it gets no completion.
  void accept() {
    completions_.promise();
    accepted_ = true;
  }
  void fail(const Failure& failure) noexcept {
    if (!failure_) failure_ = failure;
  }

 private:
  Completions& completions_;
  std::uint64_t token_;
  bool accepted_ = false;
  std::optional<Failure> failure_;
};

// What is unfinished on one connection: the requests to send, and where their answers go.
class PendingReads {
 public:
  [[nodiscard]] bool empty() const { return expected_.empty(); }
  [[nodiscard]] bool full() const;
  [[nodiscard]] std::uint64_t bytes_due() const { return bytes_expected_ - bytes_received_; }

  // If this throws, the connection is of no more use.
  void add(const std::shared_ptr<SharedRead>& read, RegionId region,
           std::span<const sluice_segment> segments, std::uint64_t element_size = 0);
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
    std::shared_ptr<SharedRead> read;
    Trailer trailer{};
  };

  void add_request(const std::shared_ptr<SharedRead>& read, RegionId region,
                   std::span<const sluice_segment> segments, std::uint8_t element_size);
  void expect(std::span<std::byte> piece);
  void consume(std::size_t bytes);
  void finish_answered();

  base::Bytes requests_;
  std::deque<Expected> expected_;  // Pieces point to the trailers, so these must not move.
  std::deque<std::span<std::byte>> pieces_;
  std::uint32_t next_sequence_ = 0;
  std::uint64_t bytes_expected_ = 0;
  std::uint64_t bytes_received_ = 0;
};

}  // namespace sluice::dataplane::sockets
