#pragma once

#include <functional>

#include "control/server/writer_protocol.hpp"
#include "runtime/log.hpp"

namespace sluice::fuzz {

using control::SessionId;

// The writer's real protocol, with a function in the place of its sockets.
class ScriptedWriter final : public control::SessionSender {
 public:
  using Listener = std::function<void(SessionId, ByteView)>;

  ScriptedWriter(const control::QueuePolicy& policy, Listener listener)
      : listener_(std::move(listener)),
        protocol(policy, {{"writer", "host", 1, 1}, catalog.make(wire::RecordKind::roster, {}), {}},
                 catalog, *this, quiet_log()) {}

 private:
  static const Log& quiet_log() {
    static Log log("fuzz");
    log.set_verbosity(Log::warning - 1);
    return log;
  }

  void send(SessionId session, ByteView message) override { listener_(session, message); }
  void hang_up(SessionId session) override { hung_up.insert(session); }
  std::optional<control::RingTicket> admit(SessionId /*session*/) override { return std::nullopt; }

  Listener listener_;

 public:
  std::set<SessionId> hung_up;
  control::Catalog catalog;
  control::WriterProtocol protocol;
};

// Finishes the message whose body `create` makes from the arguments.
template <class Create, class... Arguments>
Bytes message_of(Create create, Arguments... arguments) {
  wire::Builder builder;
  builder.ForceDefaults(true);  // So that every field is there to be mutated.
  const ByteView bytes = wire::finish_message(builder, create(builder, arguments...));
  return {bytes.begin(), bytes.end()};
}

inline Bytes hello(bool observer) {
  return message_of([&](wire::Builder& builder) {
    const auto job = control::add_job(builder, {"reader", "host", 2, 1});
    return wire::CreateHello(builder, wire::protocol_version, job, observer);
  });
}

}  // namespace sluice::fuzz
