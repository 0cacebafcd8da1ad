// Reads that must succeed.
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <future>
#include <random>

#include "tools/conformance/checks.hpp"

namespace sluice::conformance {
namespace {

void whole_region(const TestSubject& subject) {
  Pair pair(subject, 4 * KiB);
  pair.fetch_all();
  pair.peer.reset();
  pair.writer.close();
}

void odd_sizes_and_offsets(const TestSubject& subject) {
  Pair pair(subject, MiB + 4099);
  const std::size_t size = pair.region.bytes.size();
  for (const std::size_t length : {1, 2, 3, 7, 63, 255, 513, 4095, 4097, 65535, 65537, 1048577})
    for (const std::size_t offset : {std::size_t{0}, std::size_t{1}, 4 * KiB - 3, size - length})
      pair.fetch({{offset, length}});
}

void empty_reads(const TestSubject& subject) {
  Pair pair(subject, 100);
  pair.fetch({});
  pair.fetch({{0, 0}});
  pair.fetch({{100, 0}});
  pair.fetch({{5, 0}, {7, 9}, {100, 0}, {0, 3}, {1, 0}});
}

void scattered_segments(const TestSubject& subject) {
  Pair pair(subject, MiB);
  std::minstd_rand random(1);  // A failure must be repeatable.
  Ranges ranges;
  for (int i = 0; i < 3000; ++i) {
    const std::uint64_t length = random() % (i % 100 == 0 ? 200 * KiB : 700);
    ranges.push_back({random() % (MiB - length), length});
  }
  pair.fetch(ranges);
}

void large_read(const TestSubject& subject) {
  Pair pair(subject, 20 * MiB + 13);
  pair.fetch({{5, 20 * MiB + 7}});
}

void queued_reads(const TestSubject& subject) {
  Pair pair(subject, 64 * KiB);
  std::vector<CheckedRead*> transfers;
  for (std::uint64_t i = 0; i < 10'000; ++i)
    transfers.push_back(&pair.reader.start(pair.peer, pair.region.key, {{i * 5, 1 + i % 300}}));
  pair.reader.await_completions();
  for (const CheckedRead* transfer : transfers) transfer->verify(pair.region.bytes);
  pair.reader.poll_until([] { return false; }, a_while);
}

void rewritten_memory(const TestSubject& subject) {
  Pair pair(subject, 256 * KiB);
  for (int step = 0; step < 5; ++step) {
    pair.fetch_all();
    pair.fetch({{8, 8}});
    pair.writer.rewrite(pair.region);
  }
}

void many_regions(const TestSubject& subject) {
  Pair pair(subject, 1);
  std::deque<TestRegion*> live{&pair.region};
  for (std::size_t i = 1; i <= 60; ++i) {
    live.push_back(&pair.writer.expose(i * 1001));
    for (const TestRegion* region : {live.front(), live.back()})
      pair.reader.fetch(pair.peer, *region, all_of(*region));
    if (i % 2 != 0) continue;
    pair.writer.retire(*live.front());
    pair.reader.plane().forget(pair.peer, live.front()->key);
    live.pop_front();
  }
}

void many_peers(const TestSubject& subject) {
  std::deque<PlaneWriter> writers;
  std::vector<const TestRegion*> regions(3);
  for (const TestRegion*& region : regions)
    region = &writers.emplace_back(subject).expose(300 * KiB);
  const auto read_from_all = [&] {
    PlaneReader reader(subject);
    std::vector<const PeerHandle*> peers;
    peers.reserve(writers.size());
    for (const PlaneWriter& writer : writers) peers.push_back(&reader.connect(writer.address()));
    std::vector<CheckedRead*> transfers;
    for (std::size_t i = 0; i < 30; ++i)
      transfers.push_back(&reader.start(*peers[i % 3], regions[i % 3]->key, {{i, i * 10'000}}));
    reader.await_completions();
    for (std::size_t i = 0; i < 30; ++i) transfers[i]->verify(regions[i % 3]->bytes);
  };
  std::future<void> other_reader = std::async(std::launch::async, read_from_all);
  read_from_all();
  other_reader.get();
}

void changing_threads(const TestSubject& subject) {
  Pair pair(subject, 100 * KiB);
  for (int i = 0; i < 4; ++i) {
    const auto start = [&] {
      return &pair.reader.start(pair.peer, pair.region.key, all_of(pair.region));
    };
    const CheckedRead* transfer = std::async(std::launch::async, start).get();
    pair.reader.await_completions();
    transfer->verify(pair.region.bytes);
  }
}

// A registration that is cached by address goes on filling the pages that were there before.
void remapped_destination(const TestSubject& subject) {
  constexpr std::size_t size = 512 * KiB;
  const base::Mapping pages = base::Mapping::anonymous(size);
  Pair pair(subject, size);
  for (int step = 0; step < 4; ++step) {
    CheckedRead& transfer = pair.reader.prepare(pair.region.key, all_of(pair.region));
    transfer.segments[0].destination = pages.bytes().data();
    pair.reader.await([&] { return pair.reader.offer(pair.peer); }, "the end of back-pressure");
    pair.reader.await_completions();
    transfer.verify(pair.region.bytes);
    replace_pages(pages.bytes(), PROT_READ | PROT_WRITE);
  }
}

void offsets_beyond_4_gib(const TestSubject& subject) {
  constexpr std::size_t line = 4096 * MiB;
  std::optional<Pair> pair;
  const auto failure = failure_of([&] {
    pair.emplace(subject, line + 256 * KiB, TestRegion::Kind{.blank = line - 128 * KiB});
  });
  if (failure && failure->status() == SLUICE_EXHAUSTED) throw NotApplicable(failure->what());
  if (failure) throw Failure(*failure);
  pair->fetch({{line - 100 * KiB, 200 * KiB}, {line + 1, 9}, {line + 128 * KiB, 128 * KiB}});
}

}  // namespace

std::vector<Check> read_checks() {
  return {
      {"whole_region", "A reader gets the bytes that a writer registered.", whole_region},
      {"odd_sizes_and_offsets", "Nothing needs to be aligned.", odd_sizes_and_offsets},
      {"empty_reads", "Empty reads and empty segments complete.", empty_reads},
      {"scattered_segments", "A read takes any number of segments, in any order.",
       scattered_segments},
      {"large_read", "A segment may be larger than a network's largest message.", large_read},
      {"queued_reads", "Each of 10,000 queued reads completes exactly once.", queued_reads},
      {"rewritten_memory", "A later read sees the writer's new bytes.", rewritten_memory},
      {"many_regions", "Regions come and go while a peer is connected.", many_regions},
      {"many_peers", "Several readers read from several writers at once.", many_peers},
      {"changing_threads", "A context may be called from one thread after another.",
       changing_threads},
      {"remapped_destination", "Nothing is cached by a destination's address.",
       remapped_destination},
      {"offsets_beyond_4_gib", "Offsets have 64 bits.", offsets_beyond_4_gib},
  };
}

}  // namespace sluice::conformance
