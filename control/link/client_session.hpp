// A reader's session with a writer. It beats, judges the writer's silence, and connects again when
// it must. Whoever is inside a call does that work, and a thread does it while the program
// computes. The thread wakes by the clock alone, so no message waits for it.
#pragma once

#include <mutex>

#include "control/link/ordered_channel.hpp"
#include "control/link/pulse.hpp"
#include "control/link/redialer.hpp"
#include "runtime/thread.hpp"

namespace sluice::control {

class ClientSession {
 public:
  // Why a session is over.
  struct Ending {
    ErrorCode code;
    std::string cause;  // for peer_lost and resource_exhausted, it completes "the writer ..."
    bool is_own_failure = false;  // and then `cause` is an error's whole text
  };

  ClientSession(zmq::context_t& context, Contact contact, std::unique_ptr<Connection> connection,
                Seconds peer_timeout, const Log& log);

  [[nodiscard]] const TcpEndpoint& endpoint() const { return contact_.endpoints.front(); }

  void use(Ring ring);
  void send(ByteView message, bool urgent);
  // Swaps the empty `batch` for the messages that have arrived, as append_message lays them out. If
  // they are the last, it says why. It looks at the socket once a millisecond, unless `thoroughly`.
  const Ending* collect(Bytes& batch, bool thoroughly);
  // Until there may be something to collect.
  void sleep(Clock::duration longest);

 private:
  void keep_alive(const std::stop_token& stop, int stop_fd) noexcept;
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

  zmq::context_t& context_;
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
  std::optional<BackgroundThread> thread_;
};

}  // namespace sluice::control
