// The writer's end of the control link: its socket, its rings, and who is on each.
#pragma once

#include <list>

#include "control/link/authenticator.hpp"
#include "control/link/ordered_channel.hpp"
#include "control/protocol/session.hpp"

namespace sluice::control {

// The caller serializes all calls, and follows any that send with catch_up.
class ServerLink final : public SessionSender {
 public:
  ServerLink(const std::string& interface, Seconds peer_timeout, bool use_rings);

  [[nodiscard]] const Contact& contact() const { return contact_; }

  void send(SessionId id, ByteView message) override;
  void hang_up(SessionId id) override;
  std::optional<RingTicket> admit(SessionId id) override;

  // Takes in what is in the rings. It makes no system call, unless the socket has been used.
  void catch_up(SessionHandler& handler);
  // Takes in everything. Call it again when one of `descriptors` is readable, or at the result.
  Deadline service(SessionHandler& handler, std::vector<pollfd>& descriptors);

  // While this is set, every message in a ring makes a descriptor readable.
  void set_asleep(bool asleep);
  void linger_on_close(std::chrono::milliseconds linger) { set_linger(socket_, linger); }

 private:
  struct Session {
    std::string routing_id;
    int connection;
    OrderedChannel channel{};
    std::optional<Key> ring_token{};
    std::string fault{};  // why it is lost
    bool hung_up = false;
  };

  void track_connections();
  void receive_frames(SessionHandler& handler);
  void take_in(SessionHandler& handler, SessionId id, Session& session,
               std::optional<ByteView> frame);
  void send_frame(Session& session, std::initializer_list<ByteView> pieces);
  bool sweep(SessionHandler& handler);
  void ping_sessions();
  void attach(const Key& token, Ring ring);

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
  Deadline next_ping_ = never;
  Clock::duration ping_interval_{};
};

}  // namespace sluice::control
