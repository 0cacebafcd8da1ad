#include "control/link/client_link.hpp"

#include <fstream>
#include <sstream>

#include "control/link/client_session.hpp"
#include "control/link/writer_locator.hpp"
#include "control/protocol/batch.hpp"

namespace sluice::control {

using namespace std::chrono_literals;

struct ClientLink::Socket {
  std::shared_ptr<SessionKeeper> keeper = SessionKeeper::shared();
  std::optional<ClientSession> session;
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
      use_ring_(options.use_ring && !options.proxy),
      peer_timeout_(options.peer_timeout),
      socket_(std::make_unique<Socket>()) {
  recycle(arrived_);
  connect(options, self, observer, restart);
  log_(Log::info, "connected to the writer ({}, with {} ranks) at {}{}{}", describe(writer_),
       writer_.ranks, socket_->session->endpoint().url(),
       options.proxy ? ", through the proxy " + options.proxy->text() : "",
       has_ring_ ? ", and through a ring in shared memory" : "");
}

ClientLink::~ClientLink() = default;

void ClientLink::connect(const ClientOptions& options, const JobInfo& self, bool observer,
                         FunctionRef<void()> restart) {
  WriterLocator locator(socket_->keeper->context(), options);
  const auto what = [&] { return fmt::format("the writer: {}", locator.obstacle().what()); };
  const Deadline deadline = deadline_after(options.open_timeout);
  // Even with no time to wait, a writer that is there gets time to answer.
  const Deadline handshake_deadline = std::max(deadline, deadline_after(0.5s));
  Suspensions suspensions;
  for (Wait wait(log_, what); !welcomed_;) {
    wait.set_level(Log::warning);
    socket_->session.reset();
    std::unique_ptr<Connection> connection = locator.poll();
    wait.set_deadline(suspensions.postpone(locator.is_dialling() ? handshake_deadline : deadline));
    if (connection) {
      restart();
      closed_.reset();
      endpoints_ = locator.contact().endpoints;
      socket_->session.emplace(*socket_->keeper, locator.contact(), std::move(connection),
                               peer_timeout_, log_, options.on_news);
      send([&](wire::Builder& builder) {
        return wire::CreateHello(builder, wire::protocol_version, add_job(builder, self), observer,
                                 command_hash());
      });
      // The roster of a large job takes a while, and the session watches over that.
      await([this] { return welcomed_ || closed_; },
            [] { return std::string("the writer's welcome"); }, [] { return never; });
      if (std::exchange(already_read_, false)) locator.pass_over_run();
    } else if (options.sole_writer && !locator.is_dialling()) {
      throw locator.obstacle();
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
  take_in_arrivals();  // which an exception may have left
  const ClientSession::Ending* ending = socket_->session->collect(arrived_, thoroughly);
  take_in_arrivals();
  if (ending == nullptr || closed_) return;
  if (ending->is_own_failure)
    closed_.emplace(ending->code, ending->cause);
  else if (ending->code == ErrorCode::peer_lost)
    closed_.emplace(ending->code, fmt::format("lost {}: it {}; see the writer's log", the_writer(),
                                              ending->cause));
  else
    closed_.emplace(ending->code, fmt::format("{} {}", the_writer(), ending->cause));
  // A writer that is gone may be gone by right, which only the caller knows.
  if (ending->code != ErrorCode::peer_lost) require_open();
}

void ClientLink::require_open() const {
  if (closed_) throw Error(*closed_);
}

bool ClientLink::is_quiet() { return !closed_ && socket_->session->is_quiet(); }

bool ClientLink::await(FunctionRef<bool()> done, Wait::Subject what,
                       FunctionRef<Deadline()> deadline) {
  poll();
  if (done()) return true;
  for (Wait wait(log_, what);;) {
    wait.set_deadline(deadline());
    // While it spins on a ring, the socket can wait its turn.
    const bool spinning = !wait.expired() && wait.spin();
    poll(!spinning || !has_ring_);
    if (done()) return true;
    require_open();
    wait.set_deadline(deadline());
    if (wait.expired()) return false;
    if (!spinning) socket_->session->sleep(wait.longest_sleep());
  }
}

void ClientLink::say_goodbye() {
  poll(/*thoroughly=*/true);
  if (closed_) return;
  send([](wire::Builder& builder) { return wire::CreateGoodbye(builder); });
  // Closing the socket drops what is still on its way, and that may be the last release.
  await([this] { return closed_.has_value(); },
        [] { return std::string("the writer to hear this goodbye"); }, [] { return never; });
}

void ClientLink::take_in_arrivals() {
  if (arrived_.empty()) return;
  while (taken_in_ < arrived_.size()) {
    ByteView rest = ByteView(arrived_).subspan(taken_in_);
    const ByteView message = take_message_bytes(rest);
    taken_in_ = arrived_.size() - rest.size();
    if (!closed_) take_in(message);
  }
  taken_in_ = 0;
  recycle(arrived_);
}

void ClientLink::take_in(ByteView bytes) {
  const auto& message = wire::verified<wire::Message>(bytes);
  if (const auto* failure = message.body_as_Failure()) {
    const bool incompatible = failure->code() == std::uint32_t(ErrorCode::incompatible);
    closed_.emplace(incompatible ? ErrorCode::incompatible : ErrorCode::peer_lost,
                    fmt::format("{} {}", the_writer(), wire::text(failure->text())));
    require_open();
  }
  already_read_ |= message.body_as_AlreadyRead() != nullptr;
  if (already_read_ || message.body_as_Goodbye() != nullptr) {
    closed_.emplace(ErrorCode::peer_lost, the_writer() + " has said goodbye");
    return;
  }
  if (const auto* welcome = message.body_as_Welcome()) {
    wire::require(!std::exchange(welcomed_, true), "a second welcome");
    writer_ = job_from(*welcome->job());
    if (const ByteView token = wire::bytes(welcome->ring_token());
        use_ring_ && token.size() == sizeof(Key))
      if (auto ring = Ring::connect_to(wire::text(welcome->ring_name()), load<Key>(token))) {
        socket_->session->use(std::move(*ring));
        has_ring_ = true;
      }
  }
  receiver_(message, bytes);
}

std::string ClientLink::the_writer() const {
  return welcomed_ ? fmt::format("the writer ({})", describe(writer_)) : "the writer";
}

void ClientLink::send_bytes(ByteView message, bool urgent) {
  socket_->session->send(message, urgent);
}

bool writer_answers(const Contact& contact) {
  zmq::context_t context = open_context();
  const Deadline deadline = deadline_after(2s);
  Dialer dialer(context, contact, Proxy(), 2s);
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
