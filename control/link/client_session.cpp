#include "control/link/client_session.hpp"

#include "base/random.hpp"
#include "control/link/tcp_state.hpp"
#include "control/protocol/batch.hpp"

namespace sluice::control {

using namespace std::chrono_literals;

ClientSession::ClientSession(SessionKeeper& keeper, Contact contact,
                             std::unique_ptr<Connection> connection, Seconds peer_timeout,
                             const Log& log, std::function<void()> on_news)
    : keeper_(keeper),
      on_news_(std::move(on_news)),
      contact_(std::move(contact)),
      proxy_(connection->proxy),
      log_(log),
      name_(random_value<Key>()),
      connection_(std::move(connection)),
      pulse_(peer_timeout) {
  contact_.endpoints = {connection_->endpoint};
  recycle(arrived_);
  greet(*connection_, FrameKind::open);
  keepers_tick_ = std::chrono::duration_cast<Clock::duration>(pulse_.tick());
  ticket_ = keeper_.add([this](SessionKeeper::Ticket ticket) { return keep_alive(ticket); });
}

void ClientSession::use(Ring ring) {
  const std::lock_guard lock(mutex_);
  channel_.use(std::move(ring));
}

void ClientSession::send(ByteView message, bool urgent) {
  const std::lock_guard lock(mutex_);
  if (ending_) return;
  channel_.send(message, urgent,
                [this](const FrameHeader& header, ByteView body) { send_frame(header, body); });
}

const ClientSession::Ending* ClientSession::collect(Bytes& batch, bool thoroughly) {
  const std::lock_guard lock(mutex_);
  if (!ending_) drain_ring();
  if (const auto now = Clock::now(); thoroughly || now >= next_look_) {
    next_look_ = now + 1ms;
    service();
  }
  batch.swap(arrived_);
  return ending_ ? &*ending_ : nullptr;
}

bool ClientSession::is_quiet() {
  const std::lock_guard lock(mutex_);
  return was_found_quiet_ = !ending_ && pulse_.misses_beats();
}

// It keeps the lock, since any use of the socket by the thread would swallow the wake-up.
void ClientSession::sleep(Clock::duration longest) {
  const std::lock_guard lock(mutex_);
  const auto has_news = [this] {
    service();
    return !arrived_.empty() || ending_;
  };
  sleep_on_rings(channel_, has_news, [&] {
    constexpr pollfd none{-1, 0, 0};
    Ring* ring = channel_.ring();
    std::array descriptors{connection_ ? readable(connection_->socket) : none,
                           connection_ ? connection_->monitor.descriptor() : none,
                           ring != nullptr ? pollfd{ring->bell(), POLLIN, 0} : none};
    sleep_on(descriptors, std::min(longest, time_to_service()));
    if (ring != nullptr && descriptors.back().revents != 0) ring->quiet_bell();
  });
}

Clock::duration ClientSession::keep_alive(SessionKeeper::Ticket ticket) noexcept {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  // A message may have come just after the program's last look.
  if (!lock) return on_news_ ? 2ms : keepers_tick_;
  if (on_news_ && connection_ && !std::exchange(is_watched_, true)) try {
      keeper_.watch(ticket, readable(connection_->socket).fd);
      keeper_.watch(ticket, connection_->monitor.descriptor().fd);
    } catch (const Error&) {
      is_watched_ = false;
    }
  service();
  const bool is_back = !pulse_.misses_beats() && std::exchange(was_found_quiet_, false);
  if (on_news_ && (ending_ || !arrived_.empty() || is_back)) on_news_();
  keepers_tick_ = std::chrono::duration_cast<Clock::duration>(pulse_.tick());
  return ending_ ? 1h : time_to_service();
}

// Its last use of the socket is a receive that finds nothing.
void ClientSession::service() noexcept try {
  for (socket_used_ = true; !ending_ && std::exchange(socket_used_, false);) {
    receive_frames();
    if (!ending_ && Clock::now() >= next_tick_) keep_time();
    if (!ending_) redial();
  }
  // So the writer learns at once that this end has given up.
  if (!ending_) return;
  redialer_.reset();
  connection_.reset();
} catch (const std::exception&) {
  const Error error = current_error();
  end({error.code(), error.what(), /*is_own_failure=*/true});
  redialer_.reset();
  connection_.reset();
}

Clock::duration ClientSession::time_to_service() const {
  const Clock::duration to_tick = std::max<Clock::duration>(next_tick_ - Clock::now(), 0s);
  return redialer_ ? std::min(to_tick, redialer_->polling_interval()) : to_tick;
}

void ClientSession::drain_ring() {
  channel_.drain_ring([this](ByteView message) { append_message(arrived_, message); });
}

void ClientSession::receive_frames() {
  // In this order, so that nothing which was sent before the close is missed.
  const bool closed = connection_ && connection_->has_closed();
  while (connection_ && !ending_ && receive(connection_->socket, parts_))
    frame_arrived(Frame(view(parts_.front())));
  drain_ring();
  if (!closed) return;
  connection_.reset();
  if (!accepted_) end({ErrorCode::peer_lost, "hung up"});
}

void ClientSession::frame_arrived(const Frame& frame) {
  pulse_.heard();
  const FrameKind kind = frame.header.kind;
  channel_.frame_arrived(frame, [this](ByteView message) { append_message(arrived_, message); });
  if (kind == FrameKind::dismissal) return end({ErrorCode::peer_lost, std::string(frame.text())});
  if (kind == FrameKind::refusal)
    return end({ErrorCode::resource_exhausted, std::string(frame.text())});
  if (kind == FrameKind::accept) {
    pulse_.agree_on(frame.greeting().beat_microseconds);
    next_tick_ = std::min(next_tick_, deadline_after(pulse_.tick()));
    if (!std::exchange(accepted_, true)) return;
    log_(Log::info, "connected to the writer again, at {}", endpoint().url());
    channel_.resend([this](const FrameHeader& header, ByteView body) { send_frame(header, body); });
  }
  if (kind == FrameKind::accept || kind == FrameKind::receipt_request || channel_.owes_receipt())
    send_frame(channel_.header(FrameKind::beat));
}

void ClientSession::keep_time() {
  // On a slow enough link, even one frame takes longer than the timeout.
  if (connection_) {
    const std::uint64_t bytes = tcp_state(connection_->descriptor).bytes_received;
    if (std::exchange(bytes_received_, bytes) != bytes) pulse_.heard();
  }
  pulse_.pass(clock_.tick(Clock::now()));
  next_tick_ = deadline_after(pulse_.tick(), clock_.last_tick());
  if (pulse_.must_speak()) send_frame(channel_.header(FrameKind::beat));
  if (pulse_.has_expired())
    end({ErrorCode::peer_lost,
         fmt::format("was silent for PeerTimeoutSecs={}, so it is frozen or the network{} is down",
                     pulse_.timeout().count(), proxy_ ? " or the proxy " + proxy_->text() : "")});
}

void ClientSession::redial() {
  const bool is_well = connection_ && !(accepted_ && pulse_.misses_beats());
  if (is_well && !(redialer_ && redialer_->has_greeted())) return redialer_.reset();
  if (!redialer_)
    redialer_.emplace(keeper_.context(), contact_, proxy_, pulse_.timeout(), pulse_.beat() / 2);
  auto answered = redialer_->poll([this](Connection& fresh) { greet(fresh, FrameKind::resume); });
  if (answered) {
    connection_ = std::move(answered);
    is_watched_ = false;
    redialer_.reset();
    socket_used_ = true;
  } else if (redialer_->was_refused()) {
    receive_frames();
    end({ErrorCode::peer_lost, "died"});
  }
}

void ClientSession::greet(Connection& connection, FrameKind kind) {
  const Greeting greeting{name_, pulse_.beat_microseconds(),
                          proxy_ ? 0U : local_port(connection.descriptor)};
  send_part(connection.socket, {bytes_of(channel_.header(kind)), bytes_of(greeting)});
}

// A frame that the socket refuses is lost with its connection.
void ClientSession::send_frame(const FrameHeader& header, ByteView body) {
  if (!connection_) return;
  socket_used_ = true;
  pulse_.spoke();
  send_part(connection_->socket, {bytes_of(header), body});
}

void ClientSession::end(Ending ending) {
  if (!ending_) ending_ = std::move(ending);
}

}  // namespace sluice::control
