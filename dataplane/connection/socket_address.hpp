#pragma once

#include <sys/socket.h>

#include <array>
#include <cstring>
#include <string>

namespace sluice::dataplane {

// A socket address of any family.
struct Endpoint {
  using Bytes = std::array<std::byte, sizeof(sockaddr_storage)>;

  template <class Address>
  static Endpoint of(const Address& address, std::string name, socklen_t size = sizeof(Address)) {
    Endpoint endpoint{.size = size, .name = std::move(name)};
    std::memcpy(endpoint.bytes.data(), &address, sizeof address);
    return endpoint;
  }
  [[nodiscard]] int family() const { return address()->sa_family; }
  [[nodiscard]] const sockaddr* address() const {
    return reinterpret_cast<const sockaddr*>(bytes.data());
  }

  alignas(sockaddr_storage) Bytes bytes{};  // Zero beyond `size`.
  socklen_t size = 0;
  std::string name;  // For messages.
};

}  // namespace sluice::dataplane
