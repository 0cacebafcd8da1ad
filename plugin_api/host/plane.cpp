#include "plugin_api/host/plane.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

namespace sluice::host {
namespace {

using plugin::Failure;
using plugin::Finding;

// Calls a slot that may answer SLUICE_AGAIN, which gives false.
template <class Slot, class... Arguments>
bool attempt(Slot slot, Arguments... arguments) {
  sluice_error error;
  error.text[0] = '\0';
  const sluice_status status = slot(arguments..., &error);
  if (status == SLUICE_OK || status == SLUICE_AGAIN) return status == SLUICE_OK;
  const std::string text(error.text, strnlen(error.text, sizeof error.text));
  throw Failure(status, text.empty() ? "failed with status " + std::to_string(status) : text);
}

template <class Slot, class... Arguments>
void call(Slot slot, Arguments... arguments) {
  if (!attempt(slot, arguments...))
    throw Failure(SLUICE_FAILED, "the plugin answered SLUICE_AGAIN where the ABI forbids it");
}

// The callbacks run under C frames, so they let nothing escape. What is lost is only commentary.
void forward_log(void* config, std::int32_t level, const char* text) noexcept {
  try {
    static_cast<const plugin::Config*>(config)->log(level, text);
  } catch (const std::exception&) {
  }
}

void collect(void* findings, const sluice_finding* row) noexcept {
  try {
    static_cast<std::vector<Finding>*>(findings)->push_back(
        {row->verdict, row->subject, row->detail, row->advice,
         plugin::from_abi(row->options, row->option_count)});
  } catch (const std::exception&) {
  }
}

struct EndpointSink {
  static void add(void* user, const char* endpoint) noexcept {
    auto& self = *static_cast<EndpointSink*>(user);
    try {
      self.endpoints.emplace_back(endpoint);
    } catch (const std::bad_alloc&) {
      self.is_incomplete = true;
    }
  }

  std::vector<std::string> endpoints;
  bool is_incomplete = false;
};

// The result points into both arguments.
sluice_open_args args_of(const plugin::Config& config, const std::vector<sluice_option>& options) {
  const auto timeout = std::clamp<std::int64_t>(config.peer_timeout.count(), 1,
                                                std::numeric_limits<std::uint32_t>::max());
  return {.size = sizeof(sluice_open_args),
          .role = config.role,
          .host_rank = config.host_rank,
          .peer_timeout_ms = static_cast<std::uint32_t>(timeout),
          .secret = plugin::to_abi(config.secret),
          .network_interface = config.network_interface.c_str(),
          .data_interface = config.data_interface.c_str(),
          .fabric_provider = config.fabric_provider.c_str(),
          .options = options.data(),
          .option_count = options.size(),
          .log = forward_log,
          .log_user = const_cast<plugin::Config*>(&config),
          .encryption = config.encryption,
          .compression = config.compression,
          .first_port = config.first_port,
          .last_port = config.last_port,
          .proxy = config.proxy.c_str(),
          .host_ranks = config.host_ranks};
}

}  // namespace

Plane::Plane(Plugin plugin, plugin::Config config)
    : plugin_(std::move(plugin)), config_(std::move(config)) {
  const std::vector<sluice_option> options = plugin::to_abi(config_.options);
  const sluice_open_args args = args_of(config_, options);
  call(plugin_.table.open, &args, &context_);
}

Plane::~Plane() { plugin_.table.close(context_); }

ByteView Plane::address() { return plugin::from_abi(plugin_.table.address(context_)); }

Plane::Registration Plane::register_memory(std::span<std::byte> memory, int fd,
                                           std::uint32_t kind) {
  const sluice_memory described{sizeof described, kind, memory.data(), memory.size(), fd};
  sluice_region* region = nullptr;
  sluice_bytes key{};
  call(plugin_.table.register_memory, context_, &described, &region, &key);
  return {{region, {context_, plugin_.table.deregister_memory}}, plugin::from_abi(key)};
}

Plane::Peer Plane::connect(ByteView address) {
  sluice_peer* peer = nullptr;
  call(plugin_.table.connect, context_, plugin::to_abi(address), &peer);
  return {peer, {context_, plugin_.table.disconnect}};
}

void Plane::discard(Region region) noexcept {
  if (region && plugin_.table.discard_memory != nullptr)
    plugin_.table.discard_memory(context_, region.release());
}

Plane::Region Plane::register_destination(std::span<std::byte> memory) {
  const sluice_memory described{sizeof described, SLUICE_MEMORY_HOST, memory.data(), memory.size(),
                                -1};
  sluice_region* region = nullptr;
  sluice_error ignored;  // Reads into the memory work all the same.
  if (plugin_.table.register_destination == nullptr ||
      plugin_.table.register_destination(context_, &described, &region, &ignored) != SLUICE_OK)
    return nullptr;
  return {region, {context_, plugin_.table.deregister_memory}};
}

std::uint32_t Plane::count_rails(ByteView address) {
  if (plugin_.table.count_rails == nullptr || plugin_.table.connect_rail == nullptr) return 0;
  return plugin_.table.count_rails(context_, plugin::to_abi(address));
}

Plane::Peer Plane::connect_rail(ByteView address, std::uint32_t rail) {
  sluice_peer* peer = nullptr;
  call(plugin_.table.connect_rail, context_, plugin::to_abi(address), rail, &peer);
  return {peer, {context_, plugin_.table.disconnect}};
}

std::optional<double> Plane::time_bare_reads(const Peer& peer, ByteView key, std::uint64_t length,
                                             std::uint32_t times) {
  if (plugin_.table.time_bare_reads == nullptr) return std::nullopt;
  double seconds = 0;
  call(plugin_.table.time_bare_reads, context_, peer.get(), plugin::to_abi(key), length, times,
       &seconds);
  return seconds;
}

bool Plane::read(const Peer& peer, ByteView key, std::span<const sluice_segment> segments,
                 std::uint64_t token, std::uint64_t element_size) {
  const sluice_read read{sizeof read,     peer.get(), plugin::to_abi(key), segments.data(),
                         segments.size(), token,      element_size};
  return attempt(plugin_.table.read, context_, &read);
}

std::optional<std::uint64_t> Plane::bytes_received(const Peer& peer) {
  if (plugin_.table.bytes_received == nullptr) return std::nullopt;
  return plugin_.table.bytes_received(context_, peer.get());
}

std::optional<ByteView> Plane::map(const Peer& peer, ByteView key) {
  if (!can_map()) throw Failure(SLUICE_UNAVAILABLE, "this plane cannot map a peer's memory");
  sluice_bytes memory{};
  if (!attempt(plugin_.table.map, context_, peer.get(), plugin::to_abi(key), &memory))
    return std::nullopt;
  return plugin::from_abi(memory);
}

void Plane::forget(const Peer& peer, ByteView key) {
  if (plugin_.table.forget != nullptr)
    plugin_.table.forget(context_, peer.get(), plugin::to_abi(key));
}

std::span<sluice_completion> Plane::poll(std::span<sluice_completion> room) {
  std::size_t count = 0;
  call(plugin_.table.poll, context_, room.data(), room.size(), &count);
  if (count > room.size())
    throw Failure(SLUICE_FAILED, "the plugin returned more completions than there was room for");
  return room.first(count);
}

std::optional<sluice_wait> Plane::prepare_wait() {
  sluice_wait wait{-1, -1};
  if (!attempt(plugin_.table.prepare_wait, context_, &wait)) return std::nullopt;
  return wait;
}

std::vector<Finding> Plane::describe(sluice_peer* peer) {
  std::vector<Finding> findings;
  if (plugin_.table.describe != nullptr) plugin_.table.describe(context_, peer, collect, &findings);
  return findings;
}

std::vector<Finding> survey(const Plugin& plugin, const plugin::Config& config) {
  std::vector<Finding> findings;
  if (plugin.table.survey == nullptr) return findings;
  const std::vector<sluice_option> options = plugin::to_abi(config.options);
  const sluice_open_args args = args_of(config, options);
  call(plugin.table.survey, &args, collect, static_cast<void*>(&findings));
  return findings;
}

std::vector<std::string> tcp_endpoints(const Plugin& plugin, ByteView address) {
  EndpointSink sink;
  if (plugin.table.tcp_endpoints != nullptr)
    call(plugin.table.tcp_endpoints, plugin::to_abi(address), EndpointSink::add, &sink);
  if (sink.is_incomplete) throw std::bad_alloc();
  return std::move(sink.endpoints);
}

}  // namespace sluice::host
