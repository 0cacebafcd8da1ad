#include "base/socks.hpp"

#include <algorithm>

#include "base/system_error.hpp"

namespace sluice::inline base {
namespace {

constexpr std::byte socks_version{5};
constexpr std::byte no_authentication{0};
constexpr std::byte no_acceptable_method{0xff};
constexpr std::byte connect_command{1};
constexpr std::byte ipv4_type{1};
constexpr std::byte name_type{3};
constexpr std::byte ipv6_type{4};

// Requests and replies are alike: the version, a code, a zero, an address type, the address and the
// port. This much of one tells its size.
constexpr std::size_t message_head = 5;

std::size_t message_size(ByteView head) {
  if (head[3] == name_type) return 4 + 1 + std::to_integer<std::size_t>(head[4]) + 2;
  return 4 + (head[3] == ipv6_type ? 16 : 4) + 2;
}

Bytes socks_message(std::byte code, const IpPort& where) {
  const bool is_ipv6 = where.address.version == 6;
  Bytes message(is_ipv6 ? 4 + 16 + 2 : 4 + 4 + 2);
  std::ranges::copy(std::array{socks_version, code, std::byte{0}, is_ipv6 ? ipv6_type : ipv4_type},
                    message.begin());
  std::copy_n(where.address.bytes.begin(), is_ipv6 ? 16 : 4, message.begin() + 4);
  message.end()[-2] = static_cast<std::byte>(where.port >> 8);
  message.end()[-1] = static_cast<std::byte>(where.port & 0xff);
  return message;
}

IpPort destination_in(ByteView request) {
  IpPort where{{.version = request[3] == ipv6_type ? 6 : 4}};
  std::ranges::copy(request.subspan(4, request.size() - 6), where.address.bytes.begin());
  const ByteView port = request.last(2);
  where.port = std::to_integer<std::uint16_t>(port[0]) << 8 | std::to_integer<int>(port[1]);
  return where;
}

// Gives the errno, or 0. A new connection always has room for these few bytes.
int send_whole(int socket, ByteView message) {
  const auto attempt = [&] { return send(socket, message.data(), message.size(), MSG_NOSIGNAL); };
  return uninterrupted(attempt) < 0 ? errno : 0;
}

// Whether `heard` has come to that size.
bool receive_up_to(int socket, Bytes& heard, std::size_t size, const char* if_closed) {
  const std::size_t had = heard.size();
  if (had >= size) return true;
  heard.resize(size);
  const ssize_t received = uninterrupted([&] { return recv(socket, &heard[had], size - had, 0); });
  if (received == 0 || (received < 0 && errno != EAGAIN)) throw SocksError(if_closed);
  heard.resize(had + std::max<ssize_t>(received, 0));
  return heard.size() == size;
}

const char* meaning_of(SocksReply reply) {
  switch (reply) {
    case SocksReply::not_allowed:
      return "the proxy may not connect there; is it the relay of this run of this stream?";
    case SocksReply::network_unreachable:
    case SocksReply::host_unreachable:
    case SocksReply::timed_out:
      return "the proxy cannot reach it";
    case SocksReply::refused:
      return "it refused the proxy's connection";
    default:
      return "the proxy could not connect, or has not found the writer";
  }
}

}  // namespace

SocksClient::Need SocksClient::advance(int socket) {
  if (stage_ == Stage::connecting) {
    const int error =
        send_whole(socket, std::array{socks_version, std::byte{1}, no_authentication});
    if (error == EAGAIN) return Need::writable;
    if (error != 0) throw SocksError("cannot reach the proxy: " + describe_errno(error));
    stage_ = Stage::greeted;
  }
  if (stage_ == Stage::greeted) {
    if (!hear(socket, 2)) return Need::readable;
    if (heard_[1] != no_authentication)
      throw SocksError("the proxy wants a password, which Sluice cannot give");
    if (const int error = send_whole(socket, socks_message(connect_command, destination_)))
      throw SocksError("lost the proxy: " + describe_errno(error));
    heard_.clear();
    stage_ = Stage::requested;
  }
  if (!hear(socket, message_head)) return Need::readable;
  if (const auto reply = static_cast<SocksReply>(heard_[1]); reply != SocksReply::connected)
    throw SocksError(meaning_of(reply), reply);
  return hear(socket, message_size(heard_)) ? Need::nothing : Need::readable;
}

// ssh gives no reply when it cannot connect.
bool SocksClient::hear(int socket, std::size_t size) {
  const bool is_whole = receive_up_to(
      socket, heard_, size,
      stage_ == Stage::greeted ? "the proxy hung up; behind `ssh -L`, is `sluice relay` running?"
                               : "the proxy hung up, as ssh does when it cannot connect");
  if (!heard_.empty() && heard_[0] != socks_version)
    throw SocksError(
        "the proxy does not speak SOCKS5; give the port of `sluice relay` or `ssh -D`");
  return is_whole;
}

std::optional<IpPort> SocksServer::advance(int socket) {
  if (!greeted_ && !hear_greeting(socket)) return std::nullopt;
  if (!hear(socket, message_head) || !hear(socket, message_size(heard_))) return std::nullopt;
  const bool is_numeric = heard_[3] == ipv4_type || heard_[3] == ipv6_type;
  if (heard_[1] == connect_command && is_numeric) return destination_in(heard_);
  const SocksReply why =
      is_numeric ? SocksReply::no_such_command : SocksReply::no_such_address_type;
  reply(socket, why);
  throw SocksError("it wants more than a connection to a numeric address", why);
}

bool SocksServer::reply(int socket, SocksReply reply) {
  return send_whole(socket, socks_message(static_cast<std::byte>(reply), {})) == 0;
}

bool SocksServer::hear(int socket, std::size_t size) {
  const bool is_whole = receive_up_to(socket, heard_, size, "it hung up");
  if (!heard_.empty() && heard_[0] != socks_version) throw SocksError("it does not speak SOCKS5");
  return is_whole;
}

bool SocksServer::hear_greeting(int socket) {
  if (!hear(socket, 2) || !hear(socket, 2 + std::to_integer<std::size_t>(heard_[1]))) return false;
  greeted_ = std::ranges::count(ByteView(heard_).subspan(2), no_authentication) > 0;
  const std::array answer{socks_version, greeted_ ? no_authentication : no_acceptable_method};
  if (send_whole(socket, answer) != 0 || !greeted_) throw SocksError("it takes no method of ours");
  heard_.clear();
  return true;
}

}  // namespace sluice::inline base
