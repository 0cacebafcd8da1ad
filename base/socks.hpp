// SOCKS5 (RFC 1928), as far as a proxy such as `ssh -D` needs it: CONNECT, to a numeric address,
// with no authentication. Neither side reads past its last message, or blocks.
#pragma once

#include <stdexcept>

#include "base/bytes.hpp"
#include "base/network.hpp"

namespace sluice::inline base {

enum class SocksReply : std::uint8_t {
  connected = 0,
  failure = 1,
  not_allowed = 2,
  network_unreachable = 3,
  host_unreachable = 4,
  refused = 5,
  timed_out = 6,
  no_such_command = 7,
  no_such_address_type = 8,
};

// What the other side did wrong, or said.
class SocksError : public std::runtime_error {
 public:
  explicit SocksError(const std::string& text, SocksReply reply = SocksReply::failure)
      : runtime_error(text), reply_(reply) {}

  [[nodiscard]] SocksReply reply() const { return reply_; }

 private:
  SocksReply reply_;
};

// Has a proxy connect a socket onward.
class SocksClient {
 public:
  enum class Need : std::uint8_t { writable, readable, nothing };

  explicit SocksClient(const IpPort& destination) : destination_(destination) {}

  // The socket may still be connecting to the proxy. Throws SocksError.
  Need advance(int socket);

 private:
  enum class Stage : std::uint8_t { connecting, greeted, requested };

  bool hear(int socket, std::size_t size);

  IpPort destination_;
  Stage stage_ = Stage::connecting;
  Bytes heard_;
};

// Learns where a client wants to go.
class SocksServer {
 public:
  // Empty until the request is whole. Throws SocksError, once the client has been told why.
  std::optional<IpPort> advance(int socket);
  // False if the client has gone.
  static bool reply(int socket, SocksReply reply);

 private:
  bool hear(int socket, std::size_t size);
  bool hear_greeting(int socket);

  bool greeted_ = false;
  Bytes heard_;
};

}  // namespace sluice::inline base
