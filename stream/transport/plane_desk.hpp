// Where a writer rank answers PlaneRequests, from a thread of its own.
#pragma once

#include <functional>

#include "runtime/log.hpp"
#include "runtime/thread.hpp"
#include "stream/transport/liveness.hpp"
#include "stream/transport/sealed_note.hpp"

namespace sluice::stream {

class PlaneDesk {
 public:
  // Gives a wire::Grant for the plane of that name.
  using Grant = std::function<Bytes(const std::string& plane)>;

  PlaneDesk(const LivenessPort& port, const plugin::Secret& secret, Grant grant, const Log& log);

 private:
  void serve(const std::stop_token& stop, int stop_fd) noexcept;
  void answer(int listener, int stop_fd);

  const LivenessPort& port_;
  plugin::Secret secret_;
  Grant grant_;
  const Log& log_;
  BackgroundThread thread_;
};

}  // namespace sluice::stream
