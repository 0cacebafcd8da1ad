// Bad arguments, and peers that stall or leave.
#include <limits>

#include "tools/conformance/checks.hpp"
#include "tools/conformance/signals.hpp"

namespace sluice::conformance {
namespace {

std::array<Bytes, 2> malformed() { return {Bytes(), Bytes(3, std::byte{0xff})}; }

Bytes copy_of(const TestRegion& region) { return {region.bytes.begin(), region.bytes.end()}; }

void verify_successes(const std::vector<CheckedRead*>& transfers, ByteView region) {
  for (const CheckedRead* transfer : transfers)
    if (transfer->succeeded()) transfer->verify(region);
}

// Each bad read has a peer of its own, since a peer's first failure may fail its later reads.
void require_refusal(Pair& pair, const Bytes& key, const Ranges& ranges, std::string_view what) {
  PeerHandle& peer = pair.reader.connect(pair.writer.address());
  const CheckedRead& transfer = pair.reader.start(peer, key, ranges);
  pair.reader.await_completions();
  require(!transfer.succeeded(), "a read succeeded with {}", what);
  peer.reset();
}

void unknown_option(const TestSubject& subject) {
  for (const std::uint32_t role : {SLUICE_ROLE_WRITER, SLUICE_ROLE_READER}) {
    plugin::Config config = config_for(subject, role);
    config.options.emplace_back("nosuchoption", "1");
    require_status(failure_of([&] { const host::Plane plane(subject.plugin, config); }),
                   SLUICE_INVALID, "an unknown option");
  }
}

void unknown_memory_kind(const TestSubject& subject) {
  PlaneWriter writer(subject);
  require_status(failure_of([&] { writer.expose(KiB, {.memory = 1000}); }), SLUICE_UNAVAILABLE,
                 "an unknown kind of memory");
}

void range_outside_region(const TestSubject& subject) {
  constexpr std::uint64_t highest = std::numeric_limits<std::uint64_t>::max();
  Pair pair(subject, 1000);
  pair.peer.reset();
  for (const Range bad : Ranges{{0, 1001}, {999, 2}, {1000, 1}, {1ULL << 32, 1}, {highest - 3, 8}})
    require_refusal(pair, pair.region.key, {{0, 10}, bad},
                    fmt::format("{} bytes from offset {} of 1000", bad.length, bad.offset));
  pair.reader.fetch(pair.reader.connect(pair.writer.address()), pair.region, all_of(pair.region));
}

void malformed_key(const TestSubject& subject) {
  Pair pair(subject, KiB);
  pair.peer.reset();
  for (const Bytes& key : malformed()) require_refusal(pair, key, {{0, 8}}, "a malformed key");
}

void malformed_address(const TestSubject& subject) {
  Pair pair(subject, KiB);
  for (const Bytes& address : malformed()) {
    PeerHandle* peer = nullptr;
    if (failure_of([&] { peer = &pair.reader.connect(address); })) continue;
    const CheckedRead& transfer = pair.reader.start(*peer, pair.region.key, {{0, 8}});
    pair.reader.await_completions();
    require(!transfer.succeeded(), "a read from a malformed address succeeded");
  }
  pair.fetch_all();
}

void stale_key(const TestSubject& subject) {
  Pair pair(subject, 128 * KiB);
  TestRegion& unread = pair.writer.expose(128 * KiB);
  pair.fetch_all();
  for (TestRegion* region : {&pair.region, &unread}) {
    const Bytes held = copy_of(*region);
    pair.writer.retire(*region);
    const TestRegion& successor = pair.writer.expose(held.size());
    PlaneReader reader(subject);
    PeerHandle& peer = reader.connect(pair.writer.address());
    reader.fetch(peer, successor, {{0, 8}});
    const std::vector<CheckedRead*> transfers = reader.start_some(peer, *region, 1);
    reader.abandon(peer);
    verify_successes(transfers, held);
  }
}

// With more bytes under way than a socket holds, and the first of them already served.
std::vector<CheckedRead*> get_under_way(Pair& pair) {
  pair.fetch({{0, 8}});
  std::vector<CheckedRead*> transfers = pair.reader.start_some(pair.peer, pair.region, 12);
  pair.reader.poll_until([&] { return pair.reader.pending() < transfers.size(); }, a_while);
  return transfers;
}

void deregistration_in_mid_read(const TestSubject& subject) {
  Pair pair(subject, MiB);
  const Bytes held = copy_of(pair.region);
  const std::vector<CheckedRead*> transfers = get_under_way(pair);
  pair.writer.retire(pair.region);
  pair.writer.expose(MiB);
  pair.reader.abandon(pair.peer);
  verify_successes(transfers, held);
  pair.writer.close();
}

void stalled_writer(const TestSubject& subject) {
  PlaneWriter writer(subject);
  const TestRegion& region = writer.expose(64 * KiB);
  PlaneReader reader(subject);
  // A context's first connect may be slow.
  PlaneWriter other(subject);
  reader.connect(other.address());
  writer.freeze();
  const PeerHandle& peer = reader.connect(writer.address());
  const std::vector<CheckedRead*> transfers = reader.start_some(peer, region, 4);
  reader.poll_until([] { return false; }, a_while);
  writer.thaw();
  reader.await_completions();
  for (const CheckedRead* transfer : transfers) transfer->verify(region.bytes);
  reader.fetch(peer, region, all_of(region));
}

void disconnect_ends_reads(const TestSubject& subject) {
  Pair pair(subject, 256 * KiB);
  pair.fetch({{0, 8}});
  const TestRegion& region = pair.writer.expose(256 * KiB);
  pair.writer.freeze();
  const std::vector<CheckedRead*> transfers = pair.reader.start_some(pair.peer, region, 20);
  pair.reader.abandon(pair.peer);
  verify_successes(transfers, region.bytes);
  for (CheckedRead* transfer : transfers) transfer->blank();
  pair.writer.thaw();
  pair.reader.fetch(pair.reader.connect(pair.writer.address()), region, all_of(region));
  pair.reader.poll_until([] { return false; }, a_while);
  for (const CheckedRead* transfer : transfers)
    require(transfer->is_blank(), "a destination was written to after its read's completion");
}

void disconnect_spares_others(const TestSubject& subject) {
  PlaneWriter stalled(subject);
  const TestRegion& region = stalled.expose(256 * KiB);
  Pair pair(subject, 256 * KiB);
  PeerHandle& doomed = pair.reader.connect(stalled.address());
  pair.reader.fetch(doomed, region, {{0, 8}});
  pair.fetch({{0, 8}});
  stalled.freeze();
  pair.reader.start_some(doomed, region, 4);
  const std::vector<CheckedRead*> spared = pair.reader.start_some(pair.peer, pair.region, 8);
  doomed.reset();
  pair.reader.await_completions();
  for (const CheckedRead* transfer : spared)
    if (!transfer->failure || transfer->failure->status() != SLUICE_RETRY)
      transfer->verify(pair.region.bytes);
  pair.fetch_all();
  stalled.thaw();
}

void writer_leaves(const TestSubject& subject) {
  const SignalCounter<SIGPIPE> broken_pipes;
  Pair pair(subject, MiB);
  const Bytes held = copy_of(pair.region);
  std::vector<CheckedRead*> transfers = get_under_way(pair);
  pair.writer.close();
  for (int round = 0; round < 3; ++round) {
    for (CheckedRead* transfer : pair.reader.start_some(pair.peer, pair.region, 1))
      transfers.push_back(transfer);
    pair.reader.poll_until([&] { return pair.reader.pending() == 0; }, a_while / 4);
  }
  pair.reader.abandon(pair.peer);
  verify_successes(transfers, held);
  require(broken_pipes.count() == 0, "SIGPIPE was raised");
}

void reader_leaves(const TestSubject& subject) {
  const SignalCounter<SIGPIPE> broken_pipes;
  Pair pair(subject, MiB);
  // One leaves before the writer has seen its reads, and one while they are being served.
  for (const bool unseen : {true, false}) {
    std::optional<PlaneReader> leaver(subject);
    const PeerHandle& peer = leaver->connect(pair.writer.address());
    leaver->fetch(peer, pair.region, {{0, 8}});
    if (unseen) pair.writer.freeze();
    const std::size_t started = leaver->start_some(peer, pair.region, 12).size();
    leaver->poll_until([&] { return leaver->pending() < started; }, a_while / 4);
    leaver.reset();
    if (unseen) pair.writer.thaw();
  }
  pair.fetch_all();
  pair.peer.reset();
  pair.writer.close();
  require(broken_pipes.count() == 0, "SIGPIPE was raised");
}

}  // namespace

std::vector<Check> failure_checks() {
  return {
      {"unknown_option", "An unknown option is SLUICE_INVALID.", unknown_option},
      {"unknown_memory_kind", "An unknown kind of memory is SLUICE_UNAVAILABLE.",
       unknown_memory_kind},
      {"range_outside_region", "A range outside the region fails.", range_outside_region},
      {"malformed_key", "A read with a malformed key fails.", malformed_key},
      {"malformed_address", "A malformed address fails, and harms no other peer.",
       malformed_address},
      {"stale_key", "A deregistered region's key never gives other bytes.", stale_key},
      {"deregistration_in_mid_read", "A region may be deregistered while it is being read.",
       deregistration_in_mid_read},
      {"stalled_writer", "No call waits for a peer.", stalled_writer},
      {"disconnect_ends_reads",
       "After disconnect, pending reads complete and their destinations are left alone.",
       disconnect_ends_reads},
      {"disconnect_spares_others", "Disconnecting one peer costs the others a retry at most.",
       disconnect_spares_others},
      {"writer_leaves", "A writer that leaves causes no wrong byte and no SIGPIPE.", writer_leaves},
      {"reader_leaves", "A writer goes on when a reader leaves in mid-read.", reader_leaves},
  };
}

}  // namespace sluice::conformance
