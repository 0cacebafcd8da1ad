// What a plugin may leave out.
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>

#include "base/network.hpp"
#include "tools/conformance/checks.hpp"

namespace sluice::conformance {
namespace {

void memory_without_a_file(const TestSubject& subject) {
  Pair pair(subject, KiB);
  const TestRegion* region = nullptr;
  const auto failure =
      failure_of([&] { region = &pair.writer.expose(300 * KiB, {.in_memfd = false}); });
  if (failure) {
    require_status(failure, SLUICE_UNAVAILABLE, "memory without a file");
    throw NotApplicable("the plane needs a memfd");
  }
  pair.reader.fetch(pair.peer, *region, all_of(*region));
}

void wrong_secret(const TestSubject& subject) {
  Pair pair(subject, KiB);
  plugin::Config config = config_for(subject, SLUICE_ROLE_READER);
  config.secret.back() ^= std::byte{1};
  PlaneReader stranger(subject, config);
  const CheckedRead* transfer = nullptr;
  std::optional<Failure> failure = failure_of([&] {
    const PeerHandle& peer = stranger.connect(pair.writer.address());
    transfer = &stranger.start(peer, pair.region.key, all_of(pair.region));
  });
  if (transfer != nullptr) {
    stranger.await_completions();
    if (transfer->succeeded()) throw NotApplicable("the plane does not check its peers");
    require(transfer->is_blank(), "a reader with another secret was refused, but got bytes");
    failure = transfer->failure;
  }
  require_status(failure, SLUICE_DENIED, "another secret");
  pair.fetch_all();
}

ByteView map_region(Pair& pair) {
  std::optional<ByteView> mapped;
  const auto has_arrived = [&] {
    mapped = pair.reader.plane().map(pair.peer, pair.region.key);
    return mapped.has_value();
  };
  const auto failure = failure_of([&] { pair.reader.await(has_arrived, "a mapping"); });
  if (!failure) return *mapped;
  require_status(failure, SLUICE_UNAVAILABLE, "map");
  throw NotApplicable(failure->what());
}

bool same_bytes(ByteView left, ByteView right) {
  return std::equal(left.begin(), left.end(), right.begin(), right.end());
}

void mapping(const TestSubject& subject) {
  Pair pair(subject, 70 * KiB + 1);
  for (int round = 0; round < 2; ++round) {
    const ByteView mapped = map_region(pair);
    require(same_bytes(mapped, pair.region.bytes), "the mapping is not the whole region");
    pair.writer.rewrite(pair.region);
    require(same_bytes(mapped, pair.region.bytes), "the mapping does not show new bytes");
    pair.reader.plane().forget(pair.peer, pair.region.key);
  }
}

void mapping_outlives_writer(const TestSubject& subject) {
  Pair pair(subject, 70 * KiB);
  const ByteView mapped = map_region(pair);
  const Bytes held(mapped.begin(), mapped.end());
  pair.writer.close();
  pair.reader.poll_until([] { return false; }, a_while);
  require(same_bytes(mapped, held), "the mapping changed when the writer left");
}

void forgetting(const TestSubject& subject) {
  if (subject.plugin.table.forget == nullptr) throw NotApplicable("there is no forget slot");
  Pair pair(subject, KiB);
  pair.fetch_all();
  for (const Bytes& key : {pair.writer.expose(KiB).key, Bytes(), Bytes(3)})
    pair.reader.plane().forget(pair.peer, key);
  pair.fetch_all();
}

void counting(const TestSubject& subject) {
  if (subject.plugin.table.bytes_received == nullptr)
    throw NotApplicable("there is no bytes_received slot");
  Pair pair(subject, 70 * KiB);
  const PeerHandle& other = pair.reader.connect(pair.writer.address());
  pair.reader.fetch(other, pair.region, {{0, 8}});
  const auto count = [&](const PeerHandle& peer) {
    return pair.reader.plane().bytes_received(peer);
  };
  const auto others = count(other);
  for (int round = 0; round < 2; ++round) {
    const auto before = count(pair.peer);
    pair.fetch_all();
    require(count(pair.peer) > before, "the count does not grow with a read");
  }
  require(count(other) == others, "a peer's count grows with another's reads");
}

// Whatever a plane makes of these options, the bytes are the same.
void hints(const TestSubject& subject) {
  for (const std::uint32_t compression : {SLUICE_COMPRESSION_LZ4, SLUICE_COMPRESSION_ZSTD}) {
    TestSubject hinted = subject;
    hinted.config.compression = compression;
    Pair pair(hinted, 600 * KiB, {.blank = 512 * KiB});
    for (const std::uint64_t element_size : {1, 3, 8, 256, 1 << 30}) {
      CheckedRead& read = pair.reader.prepare(pair.region.key, {{1, 599 * KiB}, {5, 7}});
      read.element_size = element_size;
      pair.reader.await([&] { return pair.reader.offer(pair.peer); }, "room for a read");
      pair.reader.await_completions();
      read.verify(pair.region.bytes);
    }
  }
}

void required_encryption(const TestSubject& subject) {
  if ((subject.plugin.table.traits & SLUICE_TRAIT_CONFIDENTIAL) == 0)
    throw NotApplicable("the plane is not SLUICE_TRAIT_CONFIDENTIAL");
  TestSubject strict = subject;
  strict.config.encryption = SLUICE_ENCRYPTION_REQUIRED;
  for (const bool on_writer : {true, false}) {
    PlaneWriter writer(on_writer ? strict : subject);
    PlaneReader reader(on_writer ? subject : strict);
    const TestRegion& region = writer.expose(MiB);
    reader.fetch(reader.connect(writer.address()), region, all_of(region));
  }
}

void endpoints(const TestSubject& subject) {
  if (subject.plugin.table.tcp_endpoints == nullptr)
    throw NotApplicable("there is no tcp_endpoints slot");
  const PlaneWriter writer(subject);
  const std::vector<std::string> listed = host::tcp_endpoints(subject.plugin, writer.address());
  require(!listed.empty(), "a writer has no endpoint");
  for (const std::string& text : listed) {
    const std::optional<base::HostPort> endpoint = base::HostPort::parse(text);
    require(endpoint && base::IpAddress::parse(endpoint->host), "{} is not IP:PORT", text);
  }
}

void rails(const TestSubject& subject) {
  const sluice_plugin& table = subject.plugin.table;
  require((table.count_rails == nullptr) == (table.connect_rail == nullptr),
          "it has only one of the slots count_rails and connect_rail");
  if (table.count_rails == nullptr) throw NotApplicable("there is no count_rails slot");
  TestSubject alone = subject;
  alone.config.host_ranks = 1;
  Pair pair(alone, 300 * KiB);
  require(pair.reader.plane().count_rails(Bytes(3)) < 2, "a damaged address has rails");
  const std::uint32_t count = pair.reader.plane().count_rails(pair.writer.address());
  std::vector<PeerHandle*> peers{&pair.peer};
  for (std::uint32_t rail = 0; rail < count; ++rail)
    peers.push_back(&pair.reader.connect_rail(pair.writer.address(), rail));
  for (; !peers.empty(); peers.pop_back()) {
    for (const PeerHandle* peer : peers) pair.reader.fetch(*peer, pair.region, all_of(pair.region));
    peers.back()->reset();
  }
  require_status(failure_of([&] { pair.reader.connect_rail(pair.writer.address(), 1000); }),
                 SLUICE_INVALID, "a rail that there is not");
}

// The second round has other pages at the same addresses.
void destinations(const TestSubject& subject) {
  if (subject.plugin.table.register_destination == nullptr)
    throw NotApplicable("there is no register_destination slot");
  const base::Mapping pages = base::Mapping::anonymous(MiB);
  Pair pair(subject, 600 * KiB);
  for (int round = 0; round < 2; ++round) {
    replace_pages(pages.bytes(), PROT_READ | PROT_WRITE);
    const auto registered =
        pair.reader.plane().register_destination(pages.bytes().first(512 * KiB));
    // Inside it, across its end, and beyond it.
    for (const std::size_t start : {std::size_t{3}, 400 * KiB, 700 * KiB}) {
      pair.writer.rewrite(pair.region);
      CheckedRead& read = pair.reader.prepare(pair.region.key, {{7, 300 * KiB}});
      read.segments.front().destination = &pages.bytes()[start];
      pair.reader.await([&] { return pair.reader.offer(pair.peer); }, "room for a read");
      pair.reader.await_completions();
      read.verify(pair.region.bytes);
    }
  }
}

std::size_t mappings_of(const struct stat& file) {
  std::ifstream maps("/proc/self/maps");
  std::size_t count = 0;
  for (std::string line; std::getline(maps, line);)
    count += line.find(fmt::format(" {} ", file.st_ino)) != std::string::npos ? 1 : 0;
  return count;
}

void discarding(const TestSubject& subject) {
  if (subject.plugin.table.discard_memory == nullptr)
    throw NotApplicable("there is no discard_memory slot");
  Pair pair(subject, KiB);
  TestRegion& dropped = pair.writer.expose(4 * MiB);
  struct stat file {};
  base::checked(fstat(dropped.memfd.get(), &file), "fstat");
  pair.reader.fetch(pair.peer, dropped, {{0, KiB}});
  pair.reader.start_some(pair.peer, dropped, 2);
  pair.writer.retire(dropped, /*discards=*/true);
  require(mappings_of(file) == 0, "it still maps memory that was discarded");
  pair.reader.abandon(pair.peer);
  pair.writer.close();
}

void bare_loop(const TestSubject& subject) {
  if (subject.plugin.table.time_bare_reads == nullptr)
    throw NotApplicable("there is no time_bare_reads slot");
  Pair pair(subject, 70 * KiB);
  const auto time = [&](std::uint64_t length) {
    return pair.reader.plane().time_bare_reads(pair.peer, pair.region.key, length, 3).value();
  };
  require(time(70 * KiB) > 0, "its reads took no time");
  require_status(failure_of([&] { time(71 * KiB); }), SLUICE_INVALID, "more than the region");
  pair.fetch_all();
}

std::ptrdiff_t count_chosen(const std::vector<plugin::Finding>& findings) {
  for (const plugin::Finding& finding : findings)
    require(finding.verdict <= SLUICE_FINDING_REJECTED && !finding.subject.empty(),
            "a finding has no subject, or an unknown verdict");
  return std::count_if(findings.begin(), findings.end(), [](const plugin::Finding& finding) {
    return finding.verdict == SLUICE_FINDING_CHOSEN;
  });
}

void description(const TestSubject& subject) {
  if (subject.plugin.table.describe == nullptr) throw NotApplicable("there is no describe slot");
  Pair pair(subject, KiB);
  pair.fetch_all();
  const auto writers = pair.writer.with_plane([](host::Plane& plane) { return plane.describe(); });
  require(count_chosen(writers) > 0, "a writer does not say what it chose");
  count_chosen(pair.reader.plane().describe());
  require(count_chosen(pair.reader.plane().describe(pair.peer.get())) == 1,
          "a peer is not described by one chosen finding");
}

void survey(const TestSubject& subject) {
  if (subject.plugin.table.survey == nullptr) throw NotApplicable("there is no survey slot");
  const auto findings = host::survey(subject.plugin, config_for(subject, SLUICE_ROLE_WRITER));
  count_chosen(findings);
  for (const plugin::Finding& finding : findings) {
    if (finding.verdict != SLUICE_FINDING_CANDIDATE) continue;
    TestSubject narrowed = subject;
    narrowed.config.options.insert(narrowed.config.options.end(), finding.options.begin(),
                                   finding.options.end());
    const auto failure = failure_of([&] { const PlaneWriter writer(narrowed); });
    if (!failure) return;
    require(failure->status() != SLUICE_INVALID, "open refuses the options of the candidate {}: {}",
            finding.subject, failure->what());
  }
  throw Breach("the survey has no candidate that opens");
}

}  // namespace

std::vector<Check> optional_checks() {
  return {
      {"memory_without_a_file", "Memory with no memfd is served, or is SLUICE_UNAVAILABLE.",
       memory_without_a_file},
      {"wrong_secret", "A plane that checks its peers gives a stranger SLUICE_DENIED.",
       wrong_secret},
      {"mapping", "A mapping is the whole region, and shows its new bytes.", mapping},
      {"mapping_outlives_writer", "A mapping stays valid when its writer is gone.",
       mapping_outlives_writer},
      {"forgetting", "Forgetting an unknown key is harmless.", forgetting},
      {"counting", "A peer's count of bytes grows with its own reads.", counting},
      {"hints", "Compression and element sizes change no byte.", hints},
      {"required_encryption", "A confidential plane works if either side requires encryption.",
       required_encryption},
      {"endpoints", "A plane that takes a proxy lists its writers' numeric endpoints.", endpoints},
      {"rails", "Each rail reads the same regions, and outlasts the others.", rails},
      {"destinations", "Reads land in, across and beyond a registered destination.", destinations},
      {"discarding", "Memory that is discarded is let go at once, even in mid-read.", discarding},
      {"bare_loop", "The bare loop takes time, and keeps to its region.", bare_loop},
      {"description", "A context says what it chose, and how it reaches a peer.", description},
      {"survey", "A survey's candidates come with options that open takes.", survey},
  };
}

}  // namespace sluice::conformance
