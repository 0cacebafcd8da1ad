#include "dataplane/rdma/discovery/provider.hpp"

#include <algorithm>
#include <array>

namespace sluice::rdma {
namespace {

enum class LayerKind { hardware, sockets, emulation, other };

struct KnownLayer {
  std::string_view name;
  LayerKind kind;
};

// Within a kind, the best comes first.
constexpr auto known_layers = std::to_array<KnownLayer>({
    {"cxi", LayerKind::hardware},
    {"efa", LayerKind::hardware},
    {"gni", LayerKind::hardware},
    {"verbs", LayerKind::hardware},
    {"opx", LayerKind::hardware},
    {"psm2", LayerKind::hardware},
    {"psm3", LayerKind::hardware},
    {"tcp", LayerKind::sockets},
    {"net", LayerKind::sockets},
    {"sockets", LayerKind::sockets},
    {"udp", LayerKind::sockets},
    {"ofi_rxd", LayerKind::emulation},
    {"ofi_rxm", LayerKind::other},
    {"shm", LayerKind::other},
    {"sm2", LayerKind::other},
    {"psm", LayerKind::other},
    {"ucx", LayerKind::other},
    {"usnic", LayerKind::other},
});

// The size of the list if none of the layers is of that kind.
int place_of(const base::Strings& layers, LayerKind kind) {
  const auto fits = [&](const KnownLayer& known) {
    return known.kind == kind && base::contains(layers, known.name);
  };
  return std::ranges::find_if(known_layers, fits) - known_layers.begin();
}

bool has_kind(const base::Strings& layers, LayerKind kind) {
  return place_of(layers, kind) < std::ssize(known_layers);
}

}  // namespace

Provider::Provider(std::string_view name) : name_(name) {
  for (const std::string& layer : base::split(base::lower_case(name), ';'))
    base::add_once(layers_, layer);
  std::sort(layers_.begin(), layers_.end());
}

bool Provider::matches(const Provider& wanted) const {
  return !wanted.layers_.empty() && std::ranges::includes(layers_, wanted.layers_);
}

int Provider::rank() const {
  constexpr int tier = 100;
  if (!is_hardware())
    return (layers_.size() > 1 ? 3 : 2) * tier + place_of(layers_, LayerKind::sockets);
  // Any device that does reads itself is better than one that emulates them over datagrams.
  return (has_kind(layers_, LayerKind::emulation) ? tier : 0) +
         place_of(layers_, LayerKind::hardware);
}

bool Provider::is_hardware() const { return has_kind(layers_, LayerKind::hardware); }

bool Provider::uses_sockets() const { return has_kind(layers_, LayerKind::sockets); }

bool Provider::is_known() const {
  return !layers_.empty() && std::ranges::all_of(layers_, [](std::string_view layer) {
    return std::ranges::count(known_layers, layer, &KnownLayer::name) > 0;
  });
}

}  // namespace sluice::rdma
