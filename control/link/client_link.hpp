// A reader's or an observer's end of the control link. Messages are passed on only when its owner
// asks, and its ClientSession keeps the link alive meanwhile.
#pragma once

#include <filesystem>

#include "control/protocol/job_info.hpp"
#include "control/protocol/wire.hpp"
#include "control/rendezvous/contact.hpp"
#include "runtime/wait.hpp"

namespace sluice::control {

struct ClientOptions {
  std::filesystem::path contact_file;
  std::string contact_word;  // if set, the file is not used
  bool use_ring = true;
  Seconds open_timeout{60};  // negative is for ever
  Seconds peer_timeout{30};
  std::optional<IpPort> proxy{};
  // For the member of an ensemble. Only this writer will do, and it is dialled once: the error is a
  // timeout only if nothing has answered, and invalid_state if its run has been read already.
  std::optional<Contact> sole_writer{};
  std::function<void()> on_news{};  // as ClientSession takes it
};

class ClientLink {
 public:
  // Is given each verified message, in order, but for a Failure, which is thrown.
  using Receiver = std::function<void(const wire::Message&, ByteView)>;

  // Returns once the writer has sent its Welcome. `restart` is called before each attempt, since
  // a writer may go away before that.
  ClientLink(const ClientOptions& options, const JobInfo& self, bool observer, const Log& log,
             Receiver receiver, FunctionRef<void()> restart);
  ClientLink(const ClientLink&) = delete;
  ClientLink& operator=(const ClientLink&) = delete;
  ~ClientLink();

  [[nodiscard]] const JobInfo& writer() const { return writer_; }
  [[nodiscard]] const std::vector<TcpEndpoint>& writers_endpoints() const { return endpoints_; }

  // A message that is not urgent may wait until the writer next needs it.
  template <class Build>
  void send(Build build, bool urgent = true) {
    send_bytes(wire::finish_message(builder_, build(wire::reuse(builder_))), urgent);
  }

  // Takes in what has arrived. It looks at the socket once a millisecond, unless `thoroughly`.
  void poll(bool thoroughly = false);
  // Throws if poll has found the link closed.
  void require_open() const;
  // It is open, and the writer has missed its last few beats.
  bool is_quiet();
  [[nodiscard]] bool is_closed() const { return closed_.has_value(); }
  // Polls until `done`, or gives false at the deadline.
  bool await(FunctionRef<bool()> done, Wait::Subject what, FunctionRef<Deadline()> deadline);
  void say_goodbye();

 private:
  struct Socket;

  void connect(const ClientOptions& options, const JobInfo& self, bool observer,
               FunctionRef<void()> restart);
  void take_in_arrivals();
  void take_in(ByteView bytes);
  [[nodiscard]] std::string the_writer() const;
  void send_bytes(ByteView message, bool urgent);

  const Log& log_;
  Receiver receiver_;
  bool use_ring_;
  Seconds peer_timeout_;
  std::unique_ptr<Socket> socket_;
  Bytes arrived_;
  std::size_t taken_in_ = 0;  // of those bytes
  wire::Builder builder_;
  JobInfo writer_;
  std::vector<TcpEndpoint> endpoints_;
  bool welcomed_ = false;
  bool already_read_ = false;
  bool has_ring_ = false;
  std::optional<Error> closed_;
};

// Whether the writer behind a contact completes a handshake within two seconds.
bool writer_answers(const Contact& contact);

}  // namespace sluice::control
