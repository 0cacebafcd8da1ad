#include "dataplane/sockets/reader.hpp"

#include "dataplane/connection/writer_connection.hpp"
#include "dataplane/sockets/network.hpp"
#include "dataplane/sockets/pending_reads.hpp"

namespace sluice::dataplane::sockets {
namespace {

class TcpWriterConnection final : public WriterConnection {
 public:
  TcpWriterConnection(ReaderShared& shared, IoVector& io_vector, const WriterAddress& address)
      : WriterConnection(shared, address.writer, "TCP"),
        io_vector_(io_vector),
        reads_(shared.completions) {
    std::vector<SocketAddress> endpoints;
    endpoints.reserve(address.endpoints.size());
    for (const IpEndpoint& endpoint : worth_dialling(address.endpoints))
      endpoints.push_back(endpoint.resolve());
    dial(endpoints);
  }
  ~TcpWriterConnection() override { reads_.fail_all(shared_.canceled); }

  bool read(ByteView key, std::span<const sluice_segment> segments, std::uint64_t token) override {
    const RegionId region = checked_key(key, segments).id;
    throw_if_broken();
    if (reads_.full()) return false;
    const bool was_idle = reads_.empty();
    try {
      // A lone request leaves at once. Those behind it leave together, in the next poll.
      if (socket_ && !was_idle) socket_->await_writable();
      reads_.add(region, segments, token);
    } catch (const std::exception&) {
      break_off(current_failure());
      throw;
    }
    if (was_idle) advance();
    return true;
  }

 private:
  void configure(int socket) override { tune_connection(socket, shared_.config.peer_timeout); }

  void exchange() override {
    const bool answers_due = std::exchange(asked_, true);
    if (!reads_.send(socket_->fd())) socket_->await_writable();
    if (answers_due) reads_.receive(socket_->fd(), io_vector_);
    if (reads_.empty())
      asked_ = false;
    else
      socket_->await_readable();
  }

  void fail_pending(const Failure& failure) noexcept override { reads_.fail_all(failure); }

  IoVector& io_vector_;
  PendingReads reads_;
  bool asked_ = false;  // Until a request has left, there is no point in looking for an answer.
};

class TcpReader final : public ReaderContext {
 public:
  using ReaderContext::ReaderContext;

  std::unique_ptr<plugin::Peer> connect(ByteView address) override {
    return std::make_unique<TcpWriterConnection>(shared_, io_vector_,
                                                 WriterAddress::parse(address));
  }
  [[nodiscard]] std::vector<plugin::Finding> describe() const override {
    return {{SLUICE_FINDING_CHOSEN, "TCP", "tries all of a writer's addresses side by side"}};
  }

 private:
  IoVector io_vector_;
};

}  // namespace

std::unique_ptr<plugin::Context> open_reader(const plugin::Config& config) {
  port_range_in(config.options);  // Only a writer uses it, but a mistake is one on both sides.
  return std::make_unique<TcpReader>(config);
}

}  // namespace sluice::dataplane::sockets
