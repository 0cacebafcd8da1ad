#include "control/link/client_link.hpp"

#include <fstream>
#include <sstream>

#include "control/link/writer_locator.hpp"

namespace sluice::control {

using namespace std::chrono_literals;

struct ClientLink::Socket {
  zmq::context_t context = open_context();
  std::unique_ptr<Connection> connection;
  std::vector<zmq::message_t> parts;
};

namespace {

// The same for each start of one command.
std::uint64_t command_hash() {
  std::ostringstream command;
  command << std::ifstream("/proc/self/cmdline").rdbuf();
  return std::hash<std::string>()(command.str());
}

}  // namespace

ClientLink::ClientLink(const ClientOptions& options, const JobInfo& self, bool observer,
                       const Log& log, Receiver receiver, FunctionRef<void()> restart)
    : log_(log),
      receiver_(std::move(receiver)),
      use_ring_(options.use_ring),
      peer_timeout_(options.peer_timeout),
      socket_(std::make_unique<Socket>()) {
  connect(options, self, observer, restart);
  log_(Log::info, "connected to the writer ({}, with {} ranks) at {}{}", describe(writer_),
       writer_.ranks, socket_->connection->endpoint.url(),
       channel_->ring() != nullptr ? ", and through a ring in shared memory" : "");
}

ClientLink::~ClientLink() = default;

void ClientLink::connect(const ClientOptions& options, const JobInfo& self, bool observer,
                         FunctionRef<void()> restart) {
  WriterLocator locator(socket_->context, options);
  const auto what = [&] { return fmt::format("the writer: {}", locator.obstacle().what()); };
  const Deadline deadline = deadline_after(options.open_timeout);
  // Even with no time to wait, a writer that is there gets time to answer.
  const Deadline handshake_deadline = std::max(deadline, deadline_after(0.5s));
  for (Wait wait(log_, what); !welcomed_;) {
    wait.set_level(Log::warning);
    socket_->connection = locator.poll();
    wait.set_deadline(locator.is_dialling() ? handshake_deadline : deadline);
    if (socket_->connection) {
      restart();
      closed_ = false;
      channel_.emplace();
      send([&](wire::Builder& builder) {
        return wire::CreateHello(builder, wire::protocol_version, add_job(builder, self), observer,
                                 command_hash());
      });
      // The roster of a large job takes a while, and heartbeats watch over that.
      const Deadline welcome_deadline = std::max(deadline, deadline_after(peer_timeout_));
      await([this] { return welcomed_ || closed_; },
            [] { return std::string("the writer's welcome"); }, [&] { return welcome_deadline; });
      if (std::exchange(already_read_, false)) locator.pass_over_run();
    } else if (wait.expired()) {
      const Error obstacle = locator.obstacle();
      throw Error(obstacle.code(),
                  fmt::format("found no writer within OpenTimeoutSecs={}: {}",
                              options.open_timeout.count(), obstacle.what()),
                  /*timed_out=*/true);
    } else if (!wait.spin()) {
      locator.sleep(wait.longest_sleep());
    }
  }
}

void ClientLink::poll(bool thoroughly) {
  const auto deliver = [this](ByteView message) { take_in(message); };
  channel_->drain_ring(deliver);
  const Clock::time_point now = Clock::now();
  if (!thoroughly && now < next_look_) return;
  next_look_ = now + 1ms;

  // In this order, so that nothing which was sent before the close is missed.
  Connection& connection = *socket_->connection;
  bool closed = false;
  while (const auto event = connection.monitor.next())
    closed |= event->kind == ZMQ_EVENT_DISCONNECTED;
  while (receive(connection.socket, socket_->parts))
    if (const ByteView frame = view(socket_->parts.front()); !frame.empty())  // else a ping
      channel_->frame_arrived(frame, deliver);
  channel_->drain_ring(deliver);
  closed_ |= closed;
}

void ClientLink::require_open() const {
  if (closed_)
    fail(ErrorCode::peer_lost,
         "lost the writer ({}): it died, or one side was silent for PeerTimeoutSecs={}; see the "
         "writer's log",
         describe(writer_), peer_timeout_.count());
}

bool ClientLink::await(FunctionRef<bool()> done, Wait::Subject what,
                       FunctionRef<Deadline()> deadline) {
  poll();
  if (done()) return true;
  for (Wait wait(log_, what);;) {
    wait.set_deadline(deadline());
    // While it spins on a ring, the socket can wait its turn.
    const bool spinning = !wait.expired() && wait.spin();
    poll(!spinning || channel_->ring() == nullptr);
    if (done()) return true;
    require_open();
    wait.set_deadline(deadline());
    if (wait.expired()) return false;
    if (spinning) continue;
    const auto is_done = [&] {
      channel_->drain_ring([this](ByteView message) { take_in(message); });
      return done();
    };
    sleep_on_rings(*channel_, is_done, [&] { sleep(wait.longest_sleep()); });
  }
}

void ClientLink::say_goodbye() {
  poll(/*thoroughly=*/true);
  if (closed_) return;
  send([](wire::Builder& builder) { return wire::CreateGoodbye(builder); });
  // Closing the socket drops what is still on its way, and that may be the last release.
  await([this] { return closed_; }, [] { return std::string("the writer to hear this goodbye"); },
        [] { return never; });
}

void ClientLink::take_in(ByteView bytes) {
  const auto& message = wire::verified<wire::Message>(bytes);
  if (const auto* failure = message.body_as_Failure()) {
    closed_ = true;
    const bool incompatible = failure->code() == std::uint32_t(ErrorCode::incompatible);
    fail(incompatible ? ErrorCode::incompatible : ErrorCode::peer_lost, "the writer{} {}",
         welcomed_ ? " (" + describe(writer_) + ")" : "", wire::text(failure->text()));
  }
  already_read_ |= message.body_as_AlreadyRead() != nullptr;
  if (already_read_ || message.body_as_Goodbye() != nullptr) {
    closed_ = true;
    return;
  }
  if (const auto* welcome = message.body_as_Welcome()) {
    wire::require(!std::exchange(welcomed_, true), "a second welcome");
    writer_ = job_from(*welcome->job());
    if (const ByteView token = wire::bytes(welcome->ring_token());
        use_ring_ && token.size() == sizeof(Key))
      if (auto ring = Ring::connect_to(wire::text(welcome->ring_name()), load<Key>(token)))
        channel_->use(std::move(*ring));
  }
  receiver_(message, bytes);
}

void ClientLink::send_bytes(ByteView message, bool urgent) {
  channel_->send(message, urgent, [this](ByteView number, ByteView rest) {
    if (!send_part(socket_->connection->socket, {number, rest})) closed_ = true;
  });
}

void ClientLink::sleep(Clock::duration longest) {
  Ring* ring = channel_->ring();
  std::array descriptors{readable(socket_->connection->socket),
                         socket_->connection->monitor.descriptor(),
                         pollfd{ring != nullptr ? ring->bell() : -1, POLLIN, 0}};
  sleep_on(descriptors, longest);
  if (descriptors.back().revents != 0) ring->quiet_bell();
}

bool writer_answers(const Contact& contact) {
  zmq::context_t context = open_context();
  const Deadline deadline = deadline_after(2s);
  Dialer dialer(context, contact, 2s);
  try {
    while (!dialer.poll()) {
      if (dialer.all_failed() || Clock::now() >= deadline) return false;
      dialer.sleep(deadline - Clock::now());
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::authentication) throw;
  }
  return true;
}

}  // namespace sluice::control
