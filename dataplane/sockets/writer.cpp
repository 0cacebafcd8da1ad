#include "dataplane/sockets/writer.hpp"

#include "dataplane/connection/acceptor.hpp"
#include "dataplane/connection/contexts.hpp"
#include "dataplane/sockets/network.hpp"
#include "dataplane/sockets/reader_connection.hpp"

namespace sluice::dataplane::sockets {
namespace {

class TcpWriter final : public WriterContext {
 public:
  explicit TcpWriter(const plugin::Config& config)
      : peer_timeout_(config.peer_timeout),
        regions_([this](RegionId region) { withdraw(region); }),
        connections_(config),
        acceptor_(reactor_, config, protocol,
                  [this](base::Descriptor socket, const Session& session) {
                    serve(std::move(socket), session);
                  }) {
    const base::PortRange ports = port_range_in(config);
    address_ =
        WriterAddress{acceptor_.identity(), listen(local_addresses(config), ports)}.serialize();
    base::Strings rails;
    for (const base::InterfaceAddress& local : rail_addresses(config))
      base::add_once(rails, local.interface);
    if (rails.size() > 1)
      findings_.push_back({SLUICE_FINDING_NOTE, "rails",
                           "large reads are striped over those of " + base::join(rails) +
                               " whose subnet the other host shares"});
  }

  [[nodiscard]] ByteView address() const noexcept override { return address_; }
  std::unique_ptr<plugin::Region> register_memory(const sluice_memory& memory) override {
    return regions_.add(memory);
  }
  [[nodiscard]] std::vector<plugin::Finding> describe() const override { return findings_; }

 private:
  // An address that cannot be used is passed over, unless it is for want of a resource.
  std::vector<IpEndpoint> listen(const std::vector<base::InterfaceAddress>& addresses,
                                 const base::PortRange& ports) {
    std::vector<IpEndpoint> endpoints;
    for (const base::InterfaceAddress& local : addresses) {
      const std::string subject = "TCP on " + local.interface;
      IpEndpoint endpoint = IpEndpoint::of(local.address);
      try {
        base::Descriptor listener = listen_on(local.address, ports);
        endpoint.port = base::IpPort::of(local_end_of(listener.get()).address()).port;
        acceptor_.watch(std::move(listener));
        endpoints.push_back(endpoint);
        findings_.push_back({SLUICE_FINDING_CHOSEN, subject, endpoint.resolve().name});
      } catch (const Failure& failure) {
        if (failure.status() == SLUICE_EXHAUSTED) throw;
        findings_.push_back({SLUICE_FINDING_REJECTED, subject, failure.what()});
      }
    }
    if (endpoints.empty()) throw Failure(SLUICE_FAILED, findings_.front().detail);
    return endpoints;
  }

  void serve(base::Descriptor socket, const Session& session) {
    tune_connection(socket.get(), peer_timeout_);
    connections_.start(reactor_, std::move(socket), session, regions_, workspace_);
  }

  void withdraw(RegionId region) {
    connections_.for_each([&](TcpReaderConnection& connection) { connection.withdraw(region); });
  }

  std::chrono::milliseconds peer_timeout_;
  RegionTable regions_;
  Workspace workspace_;
  ReaderConnections<TcpReaderConnection> connections_;
  Acceptor acceptor_;
  std::vector<plugin::Finding> findings_;
  base::Bytes address_;
};

}  // namespace

std::unique_ptr<plugin::Context> open_writer(const plugin::Config& config) {
  return std::make_unique<TcpWriter>(config);
}

}  // namespace sluice::dataplane::sockets
