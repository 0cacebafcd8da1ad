// The host's side of the ABI: an open context, with RAII handles and failures as exceptions.
#pragma once

#include <memory>
#include <optional>

#include "plugin_api/host/loader.hpp"

namespace sluice::host {

using plugin::ByteView;

// Outside Plane, since clang 14 never emits the call operator of a nested one.
template <class Handle>
struct Closer {
  sluice_context* context = nullptr;
  void (*close)(sluice_context*, Handle*) = nullptr;
  void operator()(Handle* handle) const noexcept { close(context, handle); }
};

// The caller serializes all calls, the handles' destructors too. Handles die before their plane.
// Every failure is a plugin::Failure.
class Plane {
 public:
  using Peer = std::unique_ptr<sluice_peer, Closer<sluice_peer>>;
  using Region = std::unique_ptr<sluice_region, Closer<sluice_region>>;
  struct Registration {
    Region region;
    ByteView key;
  };

  Plane(Plugin plugin, plugin::Config config);
  Plane(const Plane&) = delete;
  Plane& operator=(const Plane&) = delete;
  ~Plane();

  [[nodiscard]] const std::string& name() const { return plugin_.name; }
  [[nodiscard]] std::uint64_t merge_below() const { return plugin_.table.merge_below; }
  [[nodiscard]] bool has(std::uint64_t trait) const { return (plugin_.table.traits & trait) != 0; }
  [[nodiscard]] bool can_map() const { return plugin_.table.map != nullptr; }

  ByteView address();
  Registration register_memory(std::span<std::byte> memory, int fd,
                               std::uint32_t kind = SLUICE_MEMORY_HOST);

  // Deregisters memory whose bytes no reader wants any more.
  void discard(Region region) noexcept;
  // Null if the plane has no use for that, or cannot.
  Region register_destination(std::span<std::byte> memory);

  Peer connect(ByteView address);
  std::uint32_t count_rails(ByteView address);
  Peer connect_rail(ByteView address, std::uint32_t rail);
  // In seconds. Empty if the plane has no bare loop.
  std::optional<double> time_bare_reads(const Peer& peer, ByteView key, std::uint64_t length,
                                        std::uint32_t times);
  // False is back-pressure.
  bool read(const Peer& peer, ByteView key, std::span<const sluice_segment> segments,
            std::uint64_t token, std::uint64_t element_size = 0);
  // Empty if the plane does not count them.
  std::optional<std::uint64_t> bytes_received(const Peer& peer);
  // Empty while the mapping is on its way.
  std::optional<ByteView> map(const Peer& peer, ByteView key);
  void forget(const Peer& peer, ByteView key);

  // Returns the part of `room` that it filled.
  std::span<sluice_completion> poll(std::span<sluice_completion> room);
  // Empty when there is work to poll for.
  std::optional<sluice_wait> prepare_wait();

  std::vector<plugin::Finding> describe(sluice_peer* peer = nullptr);

 private:
  Plugin plugin_;
  plugin::Config config_;
  sluice_context* context_ = nullptr;
};

// Empty if the plugin has no survey slot.
std::vector<plugin::Finding> survey(const Plugin& plugin, const plugin::Config& config);

// Those in a writer's address. Empty if the plane cannot go through a proxy.
std::vector<std::string> tcp_endpoints(const Plugin& plugin, ByteView address);

}  // namespace sluice::host
