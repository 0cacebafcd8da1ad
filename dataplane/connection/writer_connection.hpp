#pragma once

#include "dataplane/connection/connector.hpp"
#include "dataplane/connection/contexts.hpp"

namespace sluice::dataplane {

// A reader's connection to one writer. It is being dialed, then open, then broken for good.
class WriterConnection {
 public:
  WriterConnection(const WriterConnection&) = delete;
  WriterConnection& operator=(const WriterConnection&) = delete;
  virtual ~WriterConnection() = default;

  void dial(const std::vector<SocketAddress>& endpoints,
            const std::optional<SocketAddress>& proxy = std::nullopt) {
    connector_.dial(endpoints, proxy);
  }
  void break_off(const Failure& failure);
  void throw_if_broken() const;

  [[nodiscard]] bool is_open() const { return socket_.has_value(); }
  [[nodiscard]] bool is_broken() const { return failure_.has_value(); }
  // These two hold once it has been open.
  [[nodiscard]] const SocketAddress& endpoint() const { return endpoint_; }
  [[nodiscard]] Clock::duration round_trip() const { return connector_.round_trip(); }
  [[nodiscard]] plugin::Finding finding() const;

 protected:
  // `medium` is the subject of its finding.
  WriterConnection(ReaderShared& shared, const Identity& writer, std::string medium);

  // Calls exchange if the connection is open, and breaks it off if that throws.
  void advance();

  ReaderShared& shared_;
  std::optional<WatchedSocket> socket_;  // While it is open.

 private:
  virtual void configure(int /*socket*/, const Session& /*session*/) {}
  // What to add to the finding of an open connection.
  [[nodiscard]] virtual std::string remarks() const { return {}; }
  // Sends and receives what it can, and awaits the rest.
  virtual void exchange() = 0;
  virtual void fail_pending(const Failure& failure) noexcept = 0;

  void open(base::Descriptor socket, const SocketAddress& endpoint, const Session& session);

  std::string medium_;
  SocketAddress endpoint_;
  std::optional<Failure> failure_;
  Connector connector_;
};

}  // namespace sluice::dataplane
