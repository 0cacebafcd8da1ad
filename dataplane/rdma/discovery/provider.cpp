#include "dataplane/rdma/discovery/provider.hpp"

#include <array>
#include <cctype>
#include <span>

namespace sluice::rdma {
namespace {

using Layers = std::span<const std::string_view>;

// Each list has the best first.
constexpr auto hardware_layers =
    std::to_array<std::string_view>({"cxi", "efa", "gni", "verbs", "opx", "psm2", "psm3"});
constexpr auto socket_layers = std::to_array<std::string_view>({"tcp", "net", "sockets", "udp"});
constexpr auto other_layers =
    std::to_array<std::string_view>({"shm", "sm2", "psm", "ucx", "usnic", "ofi_rxm", "ofi_rxd"});

// The size of the list if the provider has none of it.
int first_of(Layers layers, const Provider& provider) {
  return std::ranges::find_if(layers, [&](auto layer) { return provider.has(layer); }) -
         layers.begin();
}

bool has_any(Layers layers, const Provider& provider) {
  return first_of(layers, provider) < std::ssize(layers);
}

}  // namespace

Provider::Provider(std::string_view name) : name_(name) {
  std::string lower = name_;
  for (char& letter : lower) letter = std::tolower(static_cast<unsigned char>(letter));
  for (const std::string& layer : split(lower, ';')) add_once(layers_, layer);
  std::sort(layers_.begin(), layers_.end());
}

bool Provider::matches(const Provider& wanted) const {
  return !wanted.layers_.empty() && std::ranges::includes(layers_, wanted.layers_);
}

int Provider::rank() const {
  constexpr int tier = 100;
  // ofi_rxd emulates reads over datagrams, so any device that does them itself is better.
  if (is_hardware()) return (has("ofi_rxd") ? tier : 0) + first_of(hardware_layers, *this);
  return (layers_.size() > 1 ? 3 : 2) * tier + first_of(socket_layers, *this);
}

bool Provider::is_hardware() const { return has_any(hardware_layers, *this); }

bool Provider::uses_sockets() const { return has_any(socket_layers, *this); }

bool Provider::offloads_reads() const {
  return (has("cxi") || has("gni") || has("verbs")) && !has("ofi_rxd");
}

bool Provider::can_sleep() const {
  return (has("cxi") || has("verbs") || uses_sockets()) && !has("ofi_rxd");
}

bool Provider::is_known() const {
  return !layers_.empty() && std::ranges::all_of(layers_, [](const std::string& layer) {
    const Provider alone(layer);
    return alone.is_hardware() || alone.uses_sockets() || has_any(other_layers, alone);
  });
}

}  // namespace sluice::rdma
