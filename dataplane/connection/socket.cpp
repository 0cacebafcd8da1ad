#include "dataplane/connection/socket.hpp"

#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <fstream>
#include <system_error>

namespace sluice::dataplane {
namespace {

rlim_t soft_limit(int resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

std::string memory_limit_text() {
  const rlim_t bytes = soft_limit(RLIMIT_AS);
  return bytes == RLIM_INFINITY ? "unlimited" : std::to_string(bytes / 1024) + " KiB";
}

}  // namespace

std::uint64_t descriptor_limit() { return soft_limit(RLIMIT_NOFILE); }

std::string ephemeral_ports() {
  const std::string name = "net.ipv4.ip_local_port_range";
  std::string first;
  std::string last;
  std::ifstream("/proc/sys/net/ipv4/ip_local_port_range") >> first >> last;
  return last.empty() ? name : name + " (" + first + " to " + last + ")";
}

Failure system_failure(std::string_view call, int error) {
  const std::string prefix = std::string(call) + ": ";
  switch (error) {
    case EMFILE:
      return {SLUICE_EXHAUSTED, prefix + "out of file descriptors (ulimit -n is " +
                                    std::to_string(descriptor_limit()) + "); raise that limit"};
    case ETOOMANYREFS:
      return {SLUICE_EXHAUSTED, prefix + "too many file descriptors in flight (ulimit -n is " +
                                    std::to_string(descriptor_limit()) + "); raise that limit"};
    case ENFILE:
      return {SLUICE_EXHAUSTED, prefix + "the host is out of file descriptors (see fs.file-max)"};
    case ENOSPC:
      return {SLUICE_EXHAUSTED, prefix + "out of epoll watches (see fs.epoll.max_user_watches)"};
    case ENOMEM:
    case ENOBUFS:
      return {SLUICE_EXHAUSTED, prefix + "out of memory or mappings (ulimit -v is " +
                                    memory_limit_text() + "; see also vm.max_map_count)"};
    case EACCES:
    case EADDRNOTAVAIL:
    case EAFNOSUPPORT:
    case ECONNABORTED:
    case ECONNREFUSED:
    case ECONNRESET:
    case EHOSTDOWN:
    case EHOSTUNREACH:
    case ENETDOWN:
    case ENETUNREACH:
    case ENOTCONN:
    case EPERM:
    case EPIPE:
    case ETIMEDOUT:
      return {SLUICE_PEER_LOST, prefix + std::generic_category().message(error)};
    default:
      return {SLUICE_FAILED, prefix + std::generic_category().message(error)};
  }
}

Failure current_failure() {
  try {
    throw;
  } catch (const Failure& failure) {
    return failure;
  } catch (const std::bad_alloc&) {
    return system_failure("malloc", ENOMEM);
  } catch (const std::exception& exception) {
    return {SLUICE_FAILED, exception.what()};
  }
}

InterfaceAddresses interface_addresses() {
  ifaddrs* first = nullptr;
  checked(uninterrupted([&] { return getifaddrs(&first); }), "getifaddrs");
  return {first, freeifaddrs};
}

Descriptor open_socket(int family) {
  return Descriptor(
      checked(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "socket"));
}

void set_option(int socket, int level, int name, int value) {
  checked(setsockopt(socket, level, name, &value, sizeof value), "setsockopt");
}

SocketAddress local_end_of(int socket) {
  SocketAddress end{.size = sizeof(SocketAddress::Storage)};
  checked(getsockname(socket, reinterpret_cast<sockaddr*>(end.bytes.data()), &end.size),
          "getsockname");
  return end;
}

std::size_t bytes_sent(ssize_t result) {
  return result < 0 && errno == EAGAIN ? 0 : checked(result, "send");
}

std::size_t bytes_received(ssize_t result) {
  if (result == 0) throw Failure(SLUICE_PEER_LOST, "it closed the connection");
  return result < 0 && errno == EAGAIN ? 0 : checked(result, "recv");
}

std::size_t send_some(int socket, ByteView bytes) {
  return bytes_sent(
      uninterrupted([&] { return send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL); }));
}

std::size_t receive_some(int socket, std::span<std::byte> room) {
  return bytes_received(uninterrupted([&] { return recv(socket, room.data(), room.size(), 0); }));
}

bool Outgoing::flush(int socket) {
  if (!bytes_.empty()) bytes_.erase(bytes_.begin(), bytes_.begin() + send_some(socket, bytes_));
  return bytes_.empty();
}

}  // namespace sluice::dataplane
