#include "dataplane/sockets/reader.hpp"

#include <cmath>

#include "dataplane/connection/writer_connection.hpp"
#include "dataplane/sockets/codec.hpp"
#include "dataplane/sockets/frame_reader.hpp"
#include "dataplane/sockets/network.hpp"
#include "dataplane/sockets/pending_reads.hpp"
#include "dataplane/sockets/tls_stream.hpp"

namespace sluice::dataplane::sockets {
namespace {

class TcpWriterConnection final : public WriterConnection {
 public:
  TcpWriterConnection(ReaderShared& shared, Workspace& workspace, const WriterAddress& address)
      : WriterConnection(shared, address.writer, "TCP"),
        workspace_(workspace),
        reads_(shared.completions) {
    std::vector<SocketAddress> endpoints;
    endpoints.reserve(address.endpoints.size());
    for (const IpEndpoint& endpoint : worth_dialling(address.endpoints))
      endpoints.push_back(endpoint.resolve());
    dial(endpoints);
  }
  ~TcpWriterConnection() override { reads_.fail_all(shared_.canceled); }

  bool read(ByteView key, std::span<const sluice_segment> segments, std::uint64_t token) override {
    return read_elements(key, segments, token, 0);
  }

  bool read_elements(ByteView key, std::span<const sluice_segment> segments, std::uint64_t token,
                     std::uint64_t element_size) override {
    const RegionId region = checked_key(key, segments).id;
    throw_if_broken();
    if (reads_.full()) return false;
    const bool was_idle = reads_.empty();
    try {
      // A lone request leaves at once. Those behind it leave together, in the next poll.
      if (socket_ && !was_idle) socket_->await_writable();
      reads_.add(region, segments, token, element_size);
    } catch (const std::exception&) {
      break_off(current_failure());
      throw;
    }
    if (was_idle) advance();
    return true;
  }

  [[nodiscard]] std::uint64_t bytes_received() const noexcept override {
    return stream_ ? stream_->total_received() : 0;
  }

 private:
  void configure(int socket, const Session& session) override {
    tune_connection(socket, shared_.config.peer_timeout);
    session_ = session;
    stream_ = open_stream(socket, SLUICE_ROLE_READER, session, workspace_.spares);
    if (session.compression != SLUICE_COMPRESSION_OFF) frames_.emplace(*stream_, workspace_.spares);
  }

  [[nodiscard]] std::string remarks() const override {
    const std::string secrecy = session_.encrypted ? ", encrypted" : ", not encrypted";
    const std::optional<double> ratio = frames_ ? frames_->ratio() : std::nullopt;
    if (!ratio) return secrecy + ", not compressed";
    const long tenths = std::lround(*ratio * 10);
    return secrecy + ", compressed " + std::to_string(tenths / 10) + "." +
           std::to_string(tenths % 10) + " to 1 by " + codec_name(session_.compression);
  }

  void exchange() override {
    if (!stream_->establish()) return socket_->await_readable();
    const bool answers_due = std::exchange(asked_, true);
    if (!reads_.send(*stream_)) socket_->await_writable();
    Source& answers = frames_ ? static_cast<Source&>(*frames_) : *stream_;
    // What is left after a turn may lie in a buffer, where it does not make the socket readable.
    if (answers_due && reads_.receive(answers, workspace_.io_vector)) socket_->await_writable();
    if (reads_.empty())
      asked_ = false;
    else
      socket_->await_readable();
  }

  void fail_pending(const Failure& failure) noexcept override { reads_.fail_all(failure); }

  Workspace& workspace_;
  Session session_;
  std::unique_ptr<Stream> stream_;
  std::optional<FrameReader> frames_;
  PendingReads reads_;
  bool asked_ = false;  // Until a request has left, there is no point in looking for an answer.
};

class TcpReader final : public ReaderContext {
 public:
  using ReaderContext::ReaderContext;

  std::unique_ptr<plugin::Peer> connect(ByteView address) override {
    return std::make_unique<TcpWriterConnection>(shared_, workspace_,
                                                 WriterAddress::parse(address));
  }
  [[nodiscard]] std::vector<plugin::Finding> describe() const override {
    return {{SLUICE_FINDING_CHOSEN, "TCP", "tries all of a writer's addresses side by side"}};
  }

 private:
  Workspace workspace_;
};

}  // namespace

std::unique_ptr<plugin::Context> open_reader(const plugin::Config& config) {
  port_range_in(config.options);  // Only a writer uses it, but a mistake is one on both sides.
  return std::make_unique<TcpReader>(config);
}

}  // namespace sluice::dataplane::sockets
