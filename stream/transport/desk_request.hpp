// A reader rank's wire::Question to a writer rank. It goes to that rank's liveness port, so the
// answer needs no collective, and comes while the program computes.
#pragma once

#include <list>

#include "control/rendezvous/knock.hpp"
#include "stream/transport/sealed_note.hpp"

namespace sluice::stream {

class DeskRequest {
 public:
  // It tries the addresses side by side.
  DeskRequest(const std::vector<control::TcpEndpoint>& port, ByteView question,
              const plugin::Secret& secret, const control::Proxy& proxy = {});

  // The answer, once it has come. It never blocks, and throws plugin::Failure.
  std::optional<Bytes> poll();
  // What to sleep on meanwhile.
  [[nodiscard]] std::vector<pollfd> descriptors() const;
  [[nodiscard]] std::uint64_t bytes_received() const { return bytes_received_; }
  // After the answer.
  [[nodiscard]] const control::TcpEndpoint& answered_at() const {
    return attempts_.front().endpoint;
  }

 private:
  struct Attempt {
    control::Knock connection;
    control::TcpEndpoint endpoint;
    bool has_asked = false;
    Bytes answer{};
  };

  std::optional<Bytes> advance(Attempt& attempt);

  plugin::Secret secret_;
  Bytes question_;
  std::list<Attempt> attempts_;
  Strings failures_;
  std::uint64_t bytes_received_ = 0;
  bool lacks_descriptors_ = false;
};

}  // namespace sluice::stream
