// How providers differ in ways that fi_info does not tell. The table in quirks.cpp says which
// provider has which quirk, and why it matters. No other code asks for a provider by name.
#pragma once

#include <cstdint>
#include <string_view>

#include "dataplane/rdma/discovery/provider.hpp"

namespace sluice::rdma {

enum class Quirk {
  // Discovery
  progress_hint_is_global,
  may_run_on_sockets,
  serves_only_known_peers,

  // Job keys
  slingshot_vni,
  uuid_as_auth_key,
  psm3_uuid_variable,
  opx_uuid_variable,
  ignores_launcher_uuid,

  // Set-up
  needs_ip_address,
  queue_sized_by_universe,
  needs_gid_index,
  overruns_deep_queue,
  needs_completion_flag,
  delegates_local_peers,
  reuses_provider_keys,
  needs_event_queue,
  caches_registrations,
  cache_grants_writes,
  always_caches_by_address,
  hooks_allocator,
  allots_message_buffers,
  aborts_on_fork,

  // Progress
  nic_serves_reads,
  may_emulate_reads,
  sound_wait_descriptor,
  descriptor_always_readable,
  serves_without_progress,

  // Closing
  close_waits_for_reads,
  crashes_on_closed_peer,
  crashes_on_unread_credit,
  crashes_on_partial_read,
  crashes_on_closed_key,
  serves_closed_key,
};

class Quirks {
 public:
  Quirks() = default;
  // `libfabric_version` is as fi_version gives it.
  Quirks(const Provider& provider, std::string_view fabric, std::uint32_t libfabric_version);

  [[nodiscard]] bool has(Quirk quirk) const { return (bits_ & bit_of(quirk)) != 0; }

 private:
  static constexpr std::uint64_t bit_of(Quirk quirk) {
    return std::uint64_t{1} << static_cast<int>(quirk);
  }

  std::uint64_t bits_ = 0;
};

}  // namespace sluice::rdma
