#include "dataplane/rdma/discovery/quirks.hpp"

#include <rdma/fabric.h>

#include <algorithm>

namespace sluice::rdma {
namespace {

struct QuirkRow {
  Quirk quirk;
  std::string_view providers;  // Any of these, each matched as FabricProvider is.
  std::string_view unless;     // A layer that takes the quirk away.
  std::string_view fabric;     // Only on this fabric.
  std::uint32_t fixed_in = UINT32_MAX;
};

using enum Quirk;

constexpr QuirkRow quirk_table[] = {
    // It takes the mere question for automatic progress as a setting for the whole process, its MPI
    // library included.
    {progress_hint_is_global, "opx"},
    // It is hardware only in those of its domains that are not named after a network interface.
    {may_run_on_sockets, "psm3"},
    // A writer there serves only readers whose addresses it was given beforehand.
    {.quirk = serves_only_known_peers, .providers = "efa", .fabric = "efa-direct"},

    // Only processes on one VNI can talk, and each job step has a private one.
    {slingshot_vni, "cxi"},
    // Only processes with one UUID can talk, and a launcher gives each job its own.
    {uuid_as_auth_key, "psm2 psm3"},
    // FI_PSM3_UUID overrides the key that it is given.
    {psm3_uuid_variable, "psm3"},
    // It takes its UUID from the environment alone.
    {opx_uuid_variable, "opx"},
    // Later versions fall back on the launcher's id for the job, where these have one default.
    {.quirk = ignores_launcher_uuid, .providers = "opx", .fixed_in = FI_VERSION(1, 18)},

    // It connects through librdmacm.
    {needs_ip_address, "verbs;ofi_rxm"},
    // It makes one completion queue for all the peers that FI_UNIVERSE_SIZE allows for, which may
    // be more than the device has. No hint reaches that sum.
    {queue_sized_by_universe, "verbs;ofi_rxm"},
    // It uses GID 0, which on RoCE is not the one that holds the IP address.
    {needs_gid_index, "verbs;ofi_rxd"},
    // When a peer is late, ofi_rxd resends all that is in flight every millisecond. udp then
    // overruns its own completion queue before libfabric 2.4, and the endpoint stalls for good.
    {overruns_deep_queue, "udp"},
    // Without FI_COMPLETION, version 1 reports no read's completion.
    {needs_completion_flag, "opx"},
    // It hands a peer on this host to the shm provider, which checks no key, and the verified read
    // would never touch the device.
    {delegates_local_peers, "efa"},
    // A key of its own making is a device address, which outlives its region and may come to name
    // another. One of the caller's has 32 bits, and ends with its region.
    {reuses_provider_keys, "cxi"},
    // An error that belongs to no operation of the caller's, as when a reader dies while it is
    // being served, goes to an event queue. If there is none, it aborts the process.
    {needs_event_queue, "efa"},
    // It caches registrations by address, and learns of frees through hooks that an MPI library may
    // have taken over. A stale entry would send bytes to pages that the application no longer has.
    {.quirk = caches_registrations, .providers = "verbs", .unless = "ofi_rxd"},

    // In a domain that has a cache, whoever guesses a key may write to the region, whatever access
    // was asked for, and to ofi_rxm's own buffers too.
    {cache_grants_writes, "verbs"},
    // No flag keeps a buffer out of its cache. If that misses an unmapping, the NIC uses the old
    // pages of an address, and the read succeeds.
    {always_caches_by_address, "cxi"},
    // The first cache of a process rewrites mmap and munmap, and the last restores them. Either can
    // crash another thread.
    {hooks_allocator, "cxi efa verbs"},
    // An endpoint that may receive takes up to 36 MiB for that. No doorbell is rung here.
    {allots_message_buffers, "cxi"},
    // Once a domain is open, unless the kernel or a variable makes a fork safe.
    {aborts_on_fork, "efa"},

    // Elsewhere the writer's CPU may copy the bytes, and then only while it polls.
    {.quirk = nic_serves_reads, .providers = "cxi gni verbs", .unless = "ofi_rxd"},
    // Its NIC serves reads on some instances, and its CPU on others. The endpoint can say which.
    {may_emulate_reads, "efa"},
    // It watches a sysfs file for POLLIN, which such a file always has.
    {.quirk = descriptor_always_readable, .providers = "cxi", .fixed_in = FI_VERSION(2, 1)},
    // A writer has no connection to accept, and so nothing to be woken for.
    {serves_without_progress, "cxi"},
    // The others' wait descriptors, where they offer one, are either unsound or costly.
    {.quirk = sound_wait_descriptor,
     .providers = "cxi verbs tcp net sockets udp",
     .unless = "ofi_rxd"},

    // A close spins until every read has ended, for which a stopped writer is enough to hold it.
    {.quirk = close_waits_for_reads, .providers = "efa", .fixed_in = FI_VERSION(2, 5)},
    // It spins for 3 s, and then leaves the NIC free to write to the destinations.
    {close_waits_for_reads, "cxi"},
    // It crashes on touching an endpoint that has closed: one of the same process, whose mapping it
    // borrows, or one whose first message it has yet to read.
    {crashes_on_closed_peer, "shm"},
    // Its peers send it credits on connecting. 1.17 crashes on one that it finds only while
    // closing, whose buffer it gives back to the closed connection.
    {crashes_on_unread_credit, "verbs;ofi_rxm"},
    // They free a read twice if its endpoint closes when part of the answer has arrived.
    {.quirk = crashes_on_partial_read, .providers = "tcp net", .fixed_in = FI_VERSION(1, 18)},
    // It goes on using a registration for a read under way, and crashes on a key that it does not
    // know.
    {crashes_on_closed_key, "opx"},
    // It answers a closed key with success, and whatever bytes are at hand.
    {serves_closed_key, "shm"},
};

}  // namespace

Quirks::Quirks(const Provider& provider, std::string_view fabric, std::uint32_t libfabric_version) {
  const auto is = [&](std::string_view name) { return provider.matches(Provider(name)); };
  for (const QuirkRow& row : quirk_table)
    if (std::ranges::any_of(base::split(row.providers, ' '), is) && !is(row.unless) &&
        (row.fabric.empty() || row.fabric == fabric) && libfabric_version < row.fixed_in)
      bits_ |= bit_of(row.quirk);
}

}  // namespace sluice::rdma
