// The writer's end of the control link: its socket, its rings, and who is on each.
#pragma once

#include <list>

#include "control/link/authenticator.hpp"
#include "control/link/ordered_channel.hpp"
#include "control/protocol/session.hpp"

namespace sluice::control {

// The caller serializes all calls, and follows any that send with catch_up.
class Switchboard final : public Outlet {
 public:
  Switchboard(const std::string& interface, Seconds peer_timeout, bool use_rings);

  [[nodiscard]] const Contact& contact() const { return contact_; }

  void send(SessionId session, ByteView message) override;
  void hang_up(SessionId session) override;
  std::optional<RingTicket> admit(SessionId session) override;

  // Takes in what is in the rings. It makes no system call, unless the socket has been used.
  void catch_up(Inlet& inlet);
  // Takes in everything. Call it again when one of `descriptors` is readable, or at the result.
  Deadline service(Inlet& inlet, std::vector<pollfd>& descriptors);

  // While this is set, every message in a ring makes a descriptor readable.
  void set_asleep(bool asleep);
  void linger_on_close(std::chrono::milliseconds linger) { set_linger(socket_, linger); }

 private:
  struct Line {
    std::string routing_id;
    int connection;
    Channel channel{};
    std::optional<Key> ring_token{};
    std::string fault{};  // why it is lost
    bool hung_up = false;
  };

  void watch_gate();
  void receive_frames(Inlet& inlet);
  void take_in(Inlet& inlet, SessionId session, Line& line, std::optional<ByteView> frame);
  void send_frame(Line& line, std::initializer_list<ByteView> pieces);
  bool sweep(Inlet& inlet);
  void call_roll();
  void attach(const Key& token, Ring ring);

  std::list<base::CloseSocketsOnFork> uninherited_;
  zmq::context_t context_ = open_context();
  zmq::socket_t socket_;
  Contact contact_;
  Gatekeeper gatekeeper_;
  std::optional<RingDoor> door_;
  std::map<SessionId, Line> lines_;
  std::map<std::string, SessionId, std::less<>> by_routing_id_;
  SessionId last_session_ = 0;
  std::vector<zmq::message_t> parts_;
  bool socket_used_ = false;
  bool asleep_ = false;
  Deadline next_roll_call_ = never;
  Clock::duration roll_call_interval_{};
};

}  // namespace sluice::control
