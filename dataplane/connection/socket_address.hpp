#pragma once

#include <sys/socket.h>

#include <array>
#include <cstring>
#include <string>

#include "base/network.hpp"

namespace sluice::dataplane {

// A socket address of any family.
struct SocketAddress {
  using Storage = std::array<std::byte, sizeof(sockaddr_storage)>;

  template <class Sockaddr>
  static SocketAddress of(const Sockaddr& address, std::string name,
                          socklen_t size = sizeof(Sockaddr)) {
    SocketAddress result{.size = size, .name = std::move(name)};
    std::memcpy(result.bytes.data(), &address, sizeof address);
    return result;
  }
  static SocketAddress of(const base::IpPort& where) {
    const base::RawAddress raw = where.raw();
    return of(raw.storage, where.text(), raw.size);
  }
  [[nodiscard]] int family() const { return address()->sa_family; }
  [[nodiscard]] const sockaddr* address() const {
    return reinterpret_cast<const sockaddr*>(bytes.data());
  }

  alignas(sockaddr_storage) Storage bytes{};  // Zero beyond `size`.
  socklen_t size = 0;
  std::string name;  // For messages.
};

}  // namespace sluice::dataplane
