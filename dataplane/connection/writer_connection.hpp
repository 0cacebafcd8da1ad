#pragma once

#include "dataplane/connection/connector.hpp"
#include "dataplane/connection/contexts.hpp"

namespace sluice::dataplane {

// A reader's connection to one writer. It is being dialed, then open, then broken for good.
class WriterConnection : public plugin::Peer {
 public:
  [[nodiscard]] plugin::Finding describe() const final;

 protected:
  // `medium` is the subject of its finding.
  WriterConnection(ReaderShared& shared, const Identity& writer, std::string medium);

  void dial(const std::vector<SocketAddress>& endpoints) { connector_.dial(endpoints); }
  void throw_if_broken() const;
  // Calls exchange if the connection is open, and breaks it off if that throws.
  void advance();
  void break_off(const Failure& failure);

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
  std::string writer_name_;
  std::optional<Failure> failure_;
  Connector connector_;
};

}  // namespace sluice::dataplane
