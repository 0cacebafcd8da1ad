// A reader's session with a writer. It beats, judges the writer's silence, and connects again when
// it must. Whoever is inside a call does that work, and the SessionKeeper does it while the
// program computes. That wakes by the clock alone, so no message waits for it.
#pragma once

#include <mutex>

#include "control/link/ordered_channel.hpp"
#include "control/link/pulse.hpp"
#include "control/link/redialer.hpp"
#include "control/link/session_keeper.hpp"

namespace sluice::control {

class ClientSession {
 public:
  // Why a session is over.
  struct Ending {
    ErrorCode code;
    std::string cause;  // for peer_lost and resource_exhausted, it completes "the writer ..."
    bool is_own_failure = false;  // and then `cause` is an error's whole text
  };

  // With `on_news`, the keeper also wakes for each message, and calls that when there is something
  // to collect. It must not throw.
  ClientSession(SessionKeeper& keeper, Contact contact, std::unique_ptr<Connection> connection,
                Seconds peer_timeout, const Log& log, std::function<void()> on_news);
  ClientSession(const ClientSession&) = delete;
  ClientSession& operator=(const ClientSession&) = delete;
  ~ClientSession() { keeper_.remove(ticket_); }

  [[nodiscard]] const TcpEndpoint& endpoint() const { return contact_.endpoints.front(); }

  void use(Ring ring);
  void send(ByteView message, bool urgent);
  // Swaps the empty `batch` for the messages that have arrived, as append_message lays them out. If
  // they are the last, it says why. It looks at the socket once a millisecond, unless `thoroughly`.
  const Ending* collect(Bytes& batch, bool thoroughly);
  // Whether the writer has missed its last few beats. If so, the end of that is news too.
  bool is_quiet();
  // Until there may be something to collect.
  void sleep(Clock::duration longest);

 private:
  Clock::duration keep_alive(SessionKeeper::Ticket ticket) noexcept;
  void service() noexcept;
  [[nodiscard]] Clock::duration time_to_service() const;
  void drain_ring();
  void receive_frames();
  void frame_arrived(const Frame& frame);
  void keep_time();
  void redial();
  void greet(Connection& connection, FrameKind kind);
  void send_frame(const FrameHeader& header, ByteView body = {});
  void end(Ending ending);

  SessionKeeper& keeper_;
  std::function<void()> on_news_;
  Contact contact_;  // with only the endpoint that answered
  Proxy proxy_;
  const Log& log_;
  Key name_{};

  std::mutex mutex_;
  std::unique_ptr<Connection> connection_;  // null from its close until the next is there
  std::optional<Redialer> redialer_;
  OrderedChannel channel_{wire::largest_message_to_reader};
  Pulse pulse_;
  RunClock clock_;
  Deadline next_tick_;
  Clock::time_point next_look_;
  std::uint64_t bytes_received_ = 0;
  bool accepted_ = false;
  bool socket_used_ = false;
  std::vector<zmq::message_t> parts_;
  Bytes arrived_;
  std::optional<Ending> ending_;  // never changes once it is set
  bool was_found_quiet_ = false;
  bool is_watched_ = false;         // the connection, by the keeper
  Clock::duration keepers_tick_{};  // which it alone touches
  SessionKeeper::Ticket ticket_ = 0;
};

}  // namespace sluice::control
