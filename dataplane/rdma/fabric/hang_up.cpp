#include "dataplane/rdma/fabric/hang_up.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cstdio>
#include <fstream>

#include "base/descriptor.hpp"

namespace sluice::rdma {
namespace {

// libfabric does not give its sockets away, but the kernel lists what an epoll descriptor watches.
void shut_down_connections(int epoll) {
  std::ifstream watched("/proc/self/fdinfo/" + std::to_string(epoll));
  for (std::string line; std::getline(watched, line);) {
    int number = -1;
    unsigned long inode = 0;
    if (std::sscanf(line.c_str(), "tfd: %d events: %*x data: %*x pos:%*d ino:%lx", &number,
                    &inode) != 2)
      continue;
    // The copy and its inode make sure that the number has not passed to another file meanwhile.
    const base::Descriptor file(fcntl(number, F_DUPFD_CLOEXEC, 0));
    struct stat status {};
    if (fstat(file.get(), &status) != 0 || status.st_ino != inode) continue;
    sockaddr_storage peer{};
    socklen_t size = sizeof peer;
    if (!S_ISSOCK(status.st_mode))
      shut_down_connections(file.get());
    else if (getpeername(file.get(), reinterpret_cast<sockaddr*>(&peer), &size) == 0 &&
             peer.ss_family != AF_UNIX)
      shutdown(file.get(), SHUT_RDWR);  // It fails only if the connection has just ended.
  }
}

}  // namespace

void hang_up(FabricEndpoint& endpoint) noexcept {
  if (!endpoint.has(Quirk::crashes_on_partial_read)) return;
  try {
    shut_down_connections(endpoint.wait_descriptor());
    // What has already arrived is read first. The descriptor falls silent after the last of it.
    const Clock::time_point deadline = Clock::now() + std::chrono::seconds(1);
    pollfd descriptor{endpoint.wait_descriptor(), POLLIN};
    while ((!endpoint.poll().empty() || !endpoint.may_sleep() || poll(&descriptor, 1, 0) != 0) &&
           Clock::now() < deadline) {
    }
  } catch (const std::exception&) {
    // There is nothing left to do but close it.
  }
}

}  // namespace sluice::rdma
