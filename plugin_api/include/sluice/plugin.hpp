// Write a data plane as C++ classes. The adapter fills the ABI's table and turns exceptions into
// statuses. Each method keeps the contract of its slot in plugin.h.
//
//   struct MyPlane {
//     static constexpr std::uint64_t merge_below = 256;
//     static std::unique_ptr<sluice::plugin::Context> open(const sluice::plugin::Config&);
//     // Optional:
//     static constexpr std::uint64_t traits = SLUICE_TRAIT_NO_FABRIC;
//     static constexpr bool counts_bytes = true;
//     // Likewise has_rails, registers_destinations, discards_memory and times_bare_reads.
//     static std::vector<sluice::plugin::Finding> survey(const sluice::plugin::Config&);
//     static std::vector<std::string> tcp_endpoints(sluice::plugin::ByteView address);
//   };
//   const sluice_plugin* sluice_plugin_v1() { return sluice::plugin::table<MyPlane>(); }
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <new>
#include <optional>
#include <sluice/plugin_types.hpp>
#include <string_view>

// The ABI's opaque handles are the base classes of a plugin's objects. Deleting a peer disconnects
// it, and deleting a region deregisters it.
// NOLINTBEGIN(readability-identifier-naming)
struct sluice_context {};
struct sluice_peer {};
struct sluice_region {};
// NOLINTEND(readability-identifier-naming)

namespace sluice::plugin {

// The host holds these objects by address.
class Pinned {
 public:
  Pinned() = default;
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
  virtual ~Pinned() = default;
};

class Peer : public sluice_peer, public Pinned {
 public:
  // False is back-pressure. `key` and `segments` stay valid until the completion.
  virtual bool read(ByteView key, std::span<const sluice_segment> segments,
                    std::uint64_t token) = 0;
  // The same, for a plane that has a use for the hint.
  virtual bool read_elements(ByteView key, std::span<const sluice_segment> segments,
                             std::uint64_t token, std::uint64_t /*element_size*/) {
    return read(key, segments, token);
  }
  // Called only if the plane declares `counts_bytes = true`.
  [[nodiscard]] virtual std::uint64_t bytes_received() const noexcept { return 0; }
  // Empty while the mapping is on its way. Called only if the plane declares `maps = true`.
  virtual std::optional<ByteView> map(ByteView /*key*/) {
    throw Failure(SLUICE_UNAVAILABLE, "this plane cannot map a peer's memory");
  }
  virtual void forget(ByteView /*key*/) noexcept {}
  // In seconds. Called only if the plane declares `times_bare_reads = true`.
  virtual double time_bare_reads(ByteView /*key*/, std::uint64_t /*length*/,
                                 std::uint32_t /*times*/) {
    throw Failure(SLUICE_UNAVAILABLE, "this plane has no bare loop");
  }
  [[nodiscard]] virtual Finding describe() const = 0;
};

class Region : public sluice_region, public Pinned {
 public:
  [[nodiscard]] virtual ByteView key() const noexcept = 0;
  // Comes just before the destructor, and only if the plane declares `discards_memory = true`.
  virtual void discard() noexcept {}
};

// A writer overrides address and register_memory; a reader overrides connect.
class Context : public sluice_context, public Pinned {
 public:
  [[nodiscard]] virtual ByteView address() const noexcept { return {}; }
  virtual std::unique_ptr<Region> register_memory(const sluice_memory& /*memory*/) {
    throw Failure(SLUICE_INVALID, "only a writer registers memory");
  }
  virtual std::unique_ptr<Peer> connect(ByteView /*address*/) {
    throw Failure(SLUICE_INVALID, "only a reader connects");
  }
  // These two are called only if the plane declares `has_rails = true`.
  virtual std::uint32_t count_rails(ByteView /*address*/) { return 0; }
  virtual std::unique_ptr<Peer> connect_rail(ByteView address, std::uint32_t /*rail*/) {
    return connect(address);
  }
  // Called only if the plane declares `registers_destinations = true`. The key is not used.
  virtual std::unique_ptr<Region> register_destination(const sluice_memory& /*memory*/) {
    throw Failure(SLUICE_UNAVAILABLE, "this context registers no destination");
  }
  // Returns how many completions it filled in.
  virtual std::size_t poll(std::span<sluice_completion> completions) = 0;
  // Empty when there is work to poll for.
  virtual std::optional<sluice_wait> prepare_wait() = 0;
  [[nodiscard]] virtual std::vector<Finding> describe() const = 0;
};

namespace detail {

inline sluice_status report(sluice_error& error, sluice_status status, std::string_view text) {
  error.text[text.copy(error.text, sizeof error.text - 1)] = '\0';
  return status;
}

template <class Call>
sluice_status guarded(sluice_error& error, Call call) noexcept {
  try {
    return call() ? SLUICE_OK : SLUICE_AGAIN;
  } catch (const Failure& failure) {
    return report(error, failure.status(), failure.what());
  } catch (const std::bad_alloc&) {
    return report(error, SLUICE_EXHAUSTED, "out of memory");
  } catch (const std::exception& exception) {
    return report(error, SLUICE_FAILED, exception.what());
  } catch (...) {
    return report(error, SLUICE_FAILED, "the plugin threw an unknown exception");
  }
}

inline Config config_of(const sluice_open_args& args) {
  Config config{.role = args.role,
                .host_rank = args.host_rank,
                .peer_timeout = std::chrono::milliseconds(args.peer_timeout_ms),
                .network_interface = args.network_interface,
                .data_interface = args.data_interface,
                .fabric_provider = args.fabric_provider,
                .options = from_abi(args.options, args.option_count),
                .log = [log = args.log, user = args.log_user](int level, const std::string& text) {
                  log(user, level, text.c_str());
                }};
  if (args.size > offsetof(sluice_open_args, proxy)) {
    config.encryption = args.encryption;
    config.compression = args.compression;
    config.first_port = static_cast<std::uint16_t>(args.first_port);
    config.last_port = static_cast<std::uint16_t>(args.last_port);
    config.proxy = args.proxy;
  }
  if (args.size > offsetof(sluice_open_args, host_ranks)) config.host_ranks = args.host_ranks;
  if (args.secret.size != config.secret.size())
    throw Failure(SLUICE_INVALID, "the secret has the wrong size");
  std::memcpy(config.secret.data(), args.secret.data, config.secret.size());
  return config;
}

inline void emit(const std::vector<Finding>& findings, sluice_finding_sink sink, void* user) {
  for (const Finding& finding : findings) {
    const std::vector<sluice_option> options = to_abi(finding.options);
    const sluice_finding row{sizeof row,
                             finding.verdict,
                             finding.subject.c_str(),
                             finding.detail.c_str(),
                             finding.advice.c_str(),
                             options.data(),
                             options.size()};
    sink(user, &row);
  }
}

inline Context& self(sluice_context* context) { return *static_cast<Context*>(context); }
inline Peer& self(sluice_peer* peer) { return *static_cast<Peer*>(peer); }

template <class Plane>
sluice_status open(const sluice_open_args* args, sluice_context** context, sluice_error* error) {
  return guarded(*error, [&] {
    *context = Plane::open(config_of(*args)).release();
    return true;
  });
}

inline void close(sluice_context* context) { delete static_cast<Context*>(context); }

inline sluice_bytes address(sluice_context* context) { return to_abi(self(context).address()); }

inline sluice_status connect(sluice_context* context, sluice_bytes address, sluice_peer** peer,
                             sluice_error* error) {
  return guarded(*error, [&] {
    *peer = self(context).connect(from_abi(address)).release();
    return true;
  });
}

inline void disconnect(sluice_context* /*context*/, sluice_peer* peer) {
  delete static_cast<Peer*>(peer);
}

inline std::uint32_t count_rails(sluice_context* context, sluice_bytes address) {
  std::uint32_t count = 0;
  sluice_error ignored;  // A bad address has no rails, and connect says what is wrong with it.
  guarded(ignored, [&] { return (count = self(context).count_rails(from_abi(address))) > 0; });
  return count;
}

inline sluice_status connect_rail(sluice_context* context, sluice_bytes address, std::uint32_t rail,
                                  sluice_peer** peer, sluice_error* error) {
  return guarded(*error, [&] {
    *peer = self(context).connect_rail(from_abi(address), rail).release();
    return true;
  });
}

inline const sluice_memory& on_host(const sluice_memory& memory) {
  if (memory.kind != SLUICE_MEMORY_HOST)
    throw Failure(SLUICE_UNAVAILABLE, "this plane takes host memory only");
  return memory;
}

inline sluice_status register_destination(sluice_context* context, const sluice_memory* memory,
                                          sluice_region** region, sluice_error* error) {
  return guarded(*error, [&] {
    *region = self(context).register_destination(on_host(*memory)).release();
    return true;
  });
}

inline sluice_status register_memory(sluice_context* context, const sluice_memory* memory,
                                     sluice_region** region, sluice_bytes* key,
                                     sluice_error* error) {
  return guarded(*error, [&] {
    std::unique_ptr<Region> registered = self(context).register_memory(on_host(*memory));
    *key = to_abi(registered->key());
    *region = registered.release();
    return true;
  });
}

inline void deregister_memory(sluice_context* /*context*/, sluice_region* region) {
  delete static_cast<Region*>(region);
}

inline void discard_memory(sluice_context* context, sluice_region* region) {
  static_cast<Region*>(region)->discard();
  deregister_memory(context, region);
}

inline sluice_status time_bare_reads(sluice_context* /*context*/, sluice_peer* peer,
                                     sluice_bytes key, std::uint64_t length, std::uint32_t times,
                                     double* seconds, sluice_error* error) {
  return guarded(*error, [&] {
    *seconds = self(peer).time_bare_reads(from_abi(key), length, times);
    return true;
  });
}

inline sluice_status read(sluice_context* /*context*/, const sluice_read* read,
                          sluice_error* error) {
  return guarded(*error, [&] {
    const bool has_hint = read->size > offsetof(sluice_read, element_size);
    return self(read->peer)
        .read_elements(from_abi(read->key), {read->segments, read->segment_count}, read->token,
                       has_hint ? read->element_size : 0);
  });
}

inline sluice_status poll(sluice_context* context, sluice_completion* completions,
                          std::size_t capacity, std::size_t* count, sluice_error* error) {
  *count = 0;
  return guarded(*error, [&] {
    *count = self(context).poll({completions, capacity});
    return true;
  });
}

inline sluice_status prepare_wait(sluice_context* context, sluice_wait* wait, sluice_error* error) {
  return guarded(*error, [&] {
    const std::optional<sluice_wait> how = self(context).prepare_wait();
    if (how) *wait = *how;
    return how.has_value();
  });
}

inline sluice_status map(sluice_context* /*context*/, sluice_peer* peer, sluice_bytes key,
                         sluice_bytes* memory, sluice_error* error) {
  return guarded(*error, [&] {
    const std::optional<ByteView> mapped = self(peer).map(from_abi(key));
    if (mapped) *memory = to_abi(*mapped);
    return mapped.has_value();
  });
}

inline void forget(sluice_context* /*context*/, sluice_peer* peer, sluice_bytes key) {
  self(peer).forget(from_abi(key));
}

inline std::uint64_t bytes_received(sluice_context* /*context*/, sluice_peer* peer) {
  return self(peer).bytes_received();
}

inline void describe(sluice_context* context, sluice_peer* peer, sluice_finding_sink sink,
                     void* user) {
  sluice_error error;
  const sluice_status status = guarded(error, [&] {
    emit(peer != nullptr ? std::vector{self(peer).describe()} : self(context).describe(), sink,
         user);
    return true;
  });
  if (status == SLUICE_OK) return;
  const sluice_finding row{sizeof row, SLUICE_FINDING_NOTE, "describe", error.text, "", nullptr, 0};
  sink(user, &row);
}

template <class Plane>
sluice_status survey(const sluice_open_args* args, sluice_finding_sink sink, void* user,
                     sluice_error* error) {
  return guarded(*error, [&] {
    emit(Plane::survey(config_of(*args)), sink, user);
    return true;
  });
}

template <class Plane>
sluice_status tcp_endpoints(sluice_bytes address, sluice_endpoint_sink sink, void* user,
                            sluice_error* error) {
  return guarded(*error, [&] {
    for (const std::string& endpoint : Plane::tcp_endpoints(from_abi(address)))
      sink(user, endpoint.c_str());
    return true;
  });
}

template <class Plane>
constexpr sluice_plugin make_table() {
  sluice_plugin table{};
  table.size = sizeof table;
  table.merge_below = Plane::merge_below;
  table.open = open<Plane>;
  table.close = close;
  table.address = address;
  table.connect = connect;
  table.disconnect = disconnect;
  table.register_memory = register_memory;
  table.deregister_memory = deregister_memory;
  table.read = read;
  table.poll = poll;
  table.prepare_wait = prepare_wait;
  table.forget = forget;
  table.describe = describe;
  if constexpr (requires { Plane::traits; }) table.traits = Plane::traits;
  if constexpr (requires { requires Plane::maps; }) table.map = map;
  if constexpr (requires { requires Plane::counts_bytes; }) table.bytes_received = bytes_received;
  if constexpr (requires { &Plane::survey; }) table.survey = survey<Plane>;
  if constexpr (requires { &Plane::tcp_endpoints; }) table.tcp_endpoints = tcp_endpoints<Plane>;
  if constexpr (requires { requires Plane::has_rails; }) {
    table.count_rails = count_rails;
    table.connect_rail = connect_rail;
  }
  if constexpr (requires { requires Plane::registers_destinations; })
    table.register_destination = register_destination;
  if constexpr (requires { requires Plane::discards_memory; })
    table.discard_memory = discard_memory;
  if constexpr (requires { requires Plane::times_bare_reads; })
    table.time_bare_reads = time_bare_reads;
  return table;
}

}  // namespace detail

template <class Plane>
const sluice_plugin* table() {
  static constexpr sluice_plugin filled = detail::make_table<Plane>();
  return &filled;
}

}  // namespace sluice::plugin
