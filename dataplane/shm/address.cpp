#include "dataplane/shm/address.hpp"

#include <sys/stat.h>
#include <sys/un.h>

#include <fstream>

namespace sluice::dataplane::shm {
namespace {

template <class T>
bool known_to_differ(const T& left, const T& right) {
  return left != T{} && right != T{} && left != right;
}

}  // namespace

Locality Locality::here() {
  Locality locality;
  std::ifstream("/proc/sys/kernel/random/boot_id")
      .get(locality.boot_id.data(), locality.boot_id.size());
  if (struct stat status{}; stat("/proc/thread-self/ns/net", &status) == 0)
    locality.network_namespace = status.st_ino;
  return locality;
}

WriterAddress WriterAddress::parse(ByteView bytes) {
  identity_in(bytes, protocol);
  if (bytes.size() != sizeof(WriterAddress))
    throw Failure(SLUICE_INVALID, "the writer's address is damaged");
  return base::load<WriterAddress>(bytes);
}

void WriterAddress::require_reach_from(const Locality& reader) const {
  if (known_to_differ(locality.boot_id, reader.boot_id))
    throw Failure(SLUICE_UNAVAILABLE, "the writer is on another host");
  if (known_to_differ(locality.network_namespace, reader.network_namespace))
    throw Failure(SLUICE_UNAVAILABLE, "the writer is in another container or network namespace");
}

SocketAddress WriterAddress::endpoint() const {
  const std::string name = "sluice-" + std::to_string(base::load<std::uint64_t>(writer.id));
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  return SocketAddress::of(address, "@" + name, offsetof(sockaddr_un, sun_path) + 1 + length);
}

}  // namespace sluice::dataplane::shm
