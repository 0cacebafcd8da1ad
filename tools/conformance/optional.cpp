// What a plugin may leave out.
#include <algorithm>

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
      {"description", "A context says what it chose, and how it reaches a peer.", description},
      {"survey", "A survey's candidates come with options that open takes.", survey},
  };
}

}  // namespace sluice::conformance
