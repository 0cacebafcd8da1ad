// The two faces between the writer's protocol and its sockets.
#pragma once

#include <optional>
#include <string>

#include "base/bytes.hpp"
#include "control/protocol/key.hpp"

namespace sluice::control {

// One connection of a reader or an observer.
using SessionId = std::uint64_t;

struct RingTicket {
  std::string listener;
  Key token;
};

// None of these calls back into the SessionHandler.
class SessionSender {
 public:
  virtual void send(SessionId session, ByteView message) = 0;
  // Nothing more arrives from the session, and it is not reported as lost.
  virtual void hang_up(SessionId session) = 0;
  // Takes the session for genuine. The ticket, if rings are in use, lets it bring one.
  virtual std::optional<RingTicket> admit(SessionId session) = 0;

 protected:
  ~SessionSender() = default;
};

class SessionHandler {
 public:
  // The message is aligned, and not yet verified. A protocol error makes the session lost.
  virtual void received(SessionId session, ByteView message) = 0;
  virtual void lost(SessionId session, std::string_view cause) = 0;

 protected:
  ~SessionHandler() = default;
};

}  // namespace sluice::control
