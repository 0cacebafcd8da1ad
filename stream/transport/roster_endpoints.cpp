#include "stream/transport/roster_endpoints.hpp"

#include "stream/options/option_value.hpp"
#include "stream/transport/planes.hpp"

namespace sluice::stream {
namespace {

class EndpointList {
 public:
  // On a rank of another host, an address that this one has too would lead to a stranger here.
  void add(const wire::Rank& rank, const std::vector<control::TcpEndpoint>& endpoints) {
    const auto is_own = [this](const control::TcpEndpoint& each) {
      return contains(own_addresses_, each.address);
    };
    const bool is_here = wire::text(rank.host()) == host_ && std::ranges::all_of(endpoints, is_own);
    for (const control::TcpEndpoint& endpoint : endpoints)
      if (is_here || !is_own(endpoint)) texts_.push_back(endpoint.numbers().text());
  }

  void add_planes(const wire::Rank& rank) {
    for (const wire::Access* access : *rank.planes()) {
      if (access->refusal() != nullptr || access->on_demand()) continue;
      const auto [known, is_new] = plugins_.try_emplace(access->plane()->str());
      auto& [name, plugin] = *known;
      if (is_new && is_plane_name(name)) plugin = installed_plane(name);
      if (!plugin) continue;
      std::vector<control::TcpEndpoint> endpoints;
      for (const std::string& text : host::tcp_endpoints(*plugin, wire::bytes(access->address())))
        endpoints.push_back(control::TcpEndpoint::from_url("tcp://" + text));
      add(rank, endpoints);
    }
  }

  Strings take() { return std::move(texts_); }

 private:
  std::string host_ = host_name();
  Strings own_addresses_ = control::own_addresses();
  std::map<std::string, std::optional<host::Plugin>> plugins_;
  Strings texts_;
};

}  // namespace

Strings tcp_endpoints_in(const control::Record& roster,
                         const std::vector<control::TcpEndpoint>& control_link) try {
  EndpointList list;
  for (const control::RecordPtr& record : roster.parts) {
    const auto& rank = wire::verified<wire::Rank>(record->body);
    if (&record == &roster.parts.front()) list.add(rank, control_link);
    list.add_planes(rank);
    std::vector<control::TcpEndpoint> desk;
    for (const flatbuffers::String* url : *rank.liveness_port())
      desk.push_back(control::TcpEndpoint::from_url(wire::text(url)));
    list.add(rank, desk);
  }
  return list.take();
} catch (const plugin::Failure& failure) {
  fail(ErrorCode::protocol, "{}", failure.what());
}

}  // namespace sluice::stream
