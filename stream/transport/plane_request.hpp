// A reader rank asks a writer rank to open a plane that it keeps on demand. The question goes to
// the rank's liveness port, so the answer needs no collective, and comes while the program
// computes.
#pragma once

#include <list>

#include "control/rendezvous/knock.hpp"
#include "stream/transport/sealed_note.hpp"

namespace sluice::stream {

class PlaneRequest {
 public:
  // It tries the addresses side by side.
  PlaneRequest(const std::vector<control::TcpEndpoint>& port, std::string_view plane,
               const plugin::Secret& secret);

  // The bytes of a wire::Grant, once they have come. It never blocks, and throws plugin::Failure.
  std::optional<Bytes> poll();

 private:
  struct Attempt {
    control::Knock connection;
    std::string url;
    bool has_asked = false;
    Bytes answer{};
  };

  std::optional<Bytes> advance(Attempt& attempt) const;

  plugin::Secret secret_;
  Bytes question_;
  std::list<Attempt> attempts_;
  Strings failures_;
  bool lacks_descriptors_ = false;
};

}  // namespace sluice::stream
