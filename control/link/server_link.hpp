// The writer's end of the control link: its socket, its rings, and who is on each.
#pragma once

#include <list>

#include "control/link/authenticator.hpp"
#include "control/link/server_session.hpp"
#include "control/protocol/session.hpp"

namespace sluice::control {

// The caller serializes all calls, and follows any that send with catch_up.
class ServerLink final : public SessionSender {
 public:
  ServerLink(const std::string& interface, const PortRange& ports, Seconds peer_timeout,
             bool use_rings, const Log& log);

  [[nodiscard]] const Contact& contact() const { return contact_; }

  void send(SessionId id, ByteView message) override;
  void hang_up(SessionId id) override;
  std::optional<RingTicket> admit(SessionId id) override;

  // Takes in what is in the rings. It makes no system call, unless the socket has been used.
  void catch_up(SessionHandler& handler);
  // Takes in everything. Call it again when one of `descriptors` is readable, or at the result, and
  // give them back as poll left them.
  Deadline service(SessionHandler& handler, std::vector<pollfd>& descriptors);

  // While this is set, every message in a ring makes a descriptor readable.
  void set_asleep(bool asleep);
  // Whether the session is sure to get all that it was sent. If not, it is asked to say when it
  // has.
  bool has_delivered(SessionId id);
  // Tells everyone not to come back. The destructor waits for `linger` for what is not sent yet.
  void close(std::chrono::milliseconds linger);

 private:
  using Session = ServerSession;

  [[nodiscard]] std::uint64_t descriptors_to_spare() const;
  void track_connections();
  void receive_frames(SessionHandler& handler);
  void meet(SessionHandler& handler, AcceptedConnection connection, ByteView first_frame);
  void open(AcceptedConnection connection, const Greeting& greeting);
  void resume(SessionHandler& handler, AcceptedConnection connection, const Frame& frame);
  void accept(SessionId id, AcceptedConnection connection, const Greeting& greeting);
  void turn_away(AcceptedConnection& connection, FrameKind kind, std::string_view reason);
  void disconnect(Session& session);
  void take_in(SessionHandler& handler, SessionId id, Session& session,
               std::optional<ByteView> frame);
  void send_frame(Session& session, const FrameHeader& header, ByteView body = {});
  void send_frame(AcceptedConnection& connection, const FrameHeader& header, ByteView body);
  void keep_time();
  bool sweep(SessionHandler& handler);
  void attach(const Key& token, Ring ring);

  const Log& log_;
  Seconds peer_timeout_;
  std::list<CloseSocketsOnFork> uninherited_;
  zmq::context_t context_ = open_context();
  zmq::socket_t socket_;
  Contact contact_;
  Authenticator authenticator_;
  std::optional<RingListener> ring_listener_;
  std::map<SessionId, Session> sessions_;
  std::map<std::string, SessionId, std::less<>> by_routing_id_;
  SessionId last_session_ = 0;
  std::vector<zmq::message_t> parts_;
  bool socket_used_ = false;
  bool asleep_ = false;
  bool warned_of_descriptors_ = false;
  RunClock clock_;
  Deadline next_tick_ = never;
  Seconds probe_pause_{};  // between the sends that find out when a connection has closed
};

}  // namespace sluice::control
