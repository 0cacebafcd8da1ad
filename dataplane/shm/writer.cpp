#include "dataplane/shm/writer.hpp"

#include <fcntl.h>

#include "dataplane/connection/acceptor.hpp"
#include "dataplane/connection/contexts.hpp"
#include "dataplane/shm/address.hpp"
#include "dataplane/shm/grant.hpp"
#include "dataplane/shm/mapping.hpp"

namespace sluice::dataplane::shm {
namespace {

// No reader may change what others read. A seal sees to that where the kernel has one; elsewhere
// this gives a descriptor that only reads.
Descriptor reopen_unless_sealed(int memfd) {
  constexpr int seal_future_write = 0x10;  // The C library may not know it yet.
  if ((checked(fcntl(memfd, F_GET_SEALS), "F_GET_SEALS") & seal_future_write) != 0) return {};
  const std::string path = "/proc/self/fd/" + std::to_string(memfd);
  return Descriptor(checked(open(path.c_str(), O_RDONLY | O_CLOEXEC), "open of a memfd"));
}

// A writer's connection to one proven reader. It holds one request at a time.
class ShmReaderConnection {
 public:
  ShmReaderConnection(Reactor& reactor, base::Descriptor socket, const RegionTable& regions,
                      Callback on_ready)
      : regions_(regions), socket_(reactor, std::move(socket), std::move(on_ready)) {}

  // Throws when the connection is over.
  void advance() {
    if (!wanted_) wanted_ = request_.receive(socket_.fd());
    if (wanted_ && !grant(*wanted_)) return socket_.await_writable();
    wanted_.reset();
    socket_.await_readable();
  }

 private:
  bool grant(RegionId region) {
    const RegionTable::Memory* memory = regions_.find(region);
    if (memory == nullptr) return send_grant(socket_.fd(), {region, 0}, -1);
    const Descriptor read_only = reopen_unless_sealed(memory->fd);
    return send_grant(socket_.fd(), {region, memory->bytes.size()},
                      read_only ? read_only.get() : memory->fd);
  }

  const RegionTable& regions_;
  WatchedSocket socket_;
  Incoming<RegionId> request_;
  std::optional<RegionId> wanted_;
};

class ShmWriter final : public WriterContext {
 public:
  explicit ShmWriter(const plugin::Config& config)
      : connections_(config),
        acceptor_(reactor_, config, protocol,
                  [this](base::Descriptor socket, const Session& /*session*/) {
                    connections_.start(reactor_, std::move(socket), regions_);
                  }),
        address_{acceptor_.identity(), Locality::here()} {
    const SocketAddress endpoint = address_.endpoint();
    base::Descriptor listener = open_socket(AF_UNIX);
    checked(bind(listener.get(), endpoint.address(), endpoint.size), "bind");
    checked(listen(listener.get(), SOMAXCONN), "listen");
    acceptor_.watch(std::move(listener));
  }

  [[nodiscard]] ByteView address() const noexcept override { return base::bytes_of(address_); }

  std::unique_ptr<plugin::Region> register_memory(const sluice_memory& memory) override {
    if (memory.fd < 0) throw Failure(SLUICE_UNAVAILABLE, "only memory in a memfd can be shared");
    require_sealed(memory.fd, memory.length);
    return regions_.add(memory);
  }

  [[nodiscard]] std::vector<plugin::Finding> describe() const override {
    return {{SLUICE_FINDING_CHOSEN, "shared memory",
             "memfds over the Unix socket " + address_.endpoint().name}};
  }

 private:
  RegionTable regions_;
  ReaderConnections<ShmReaderConnection> connections_;
  Acceptor acceptor_;
  WriterAddress address_;
};

}  // namespace

std::unique_ptr<plugin::Context> open_writer(const plugin::Config& config) {
  return std::make_unique<ShmWriter>(config);
}

}  // namespace sluice::dataplane::shm
