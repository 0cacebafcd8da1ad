// The suite must catch what it claims to. Each defect here replaces a slot or two of a sound
// plugin's table, and names the check that has to fail, and how.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <deque>
#include <thread>

#include "tests/conformance/subject.hpp"

namespace sluice::test {
namespace {

using Segments = std::vector<sluice_segment>;

sluice_plugin sound;

// A slot that does what it should, and then calls `after` with the same arguments.
template <auto slot, auto after>
void follow(sluice_plugin& table) {
  table.*slot = [](auto... arguments) {
    const sluice_status status = (sound.*slot)(arguments...);
    after(arguments...);
    return status;
  };
}

// A slot that answers `lie` whenever the truth is a failure.
template <auto slot, sluice_status lie>
void misreport(sluice_plugin& table) {
  table.*slot = [](auto... arguments) {
    const sluice_status status = (sound.*slot)(arguments...);
    return status == SLUICE_OK ? status : lie;
  };
}

// A read slot that edits the segments first.
template <auto edit>
void distort(sluice_plugin& table) {
  table.read = [](sluice_context* context, const sluice_read* read, sluice_error* error) {
    static std::deque<Segments> borrowed;
    Segments& segments =
        borrowed.emplace_back(read->segments, read->segments + read->segment_count);
    edit(segments);
    sluice_read edited = *read;
    edited.segments = segments.data();
    edited.segment_count = segments.size();
    return sound.read(context, &edited, error);
  };
}

// A poll slot that edits the completions afterwards, and gives their new count.
template <auto edit>
void tamper(sluice_plugin& table) {
  table.poll = [](sluice_context* context, sluice_completion* room, std::size_t capacity,
                  std::size_t* count, sluice_error* error) {
    const sluice_status status = sound.poll(context, room, capacity, count, error);
    if (*count > 0) *count = edit(std::span(room, capacity), *count);
    return status;
  };
}

using Room = std::span<sluice_completion>;

void align_offsets(Segments& segments) {
  for (sluice_segment& segment : segments) segment.offset &= ~std::uint64_t{3};
}

void round_up_lengths(Segments& segments) {
  for (sluice_segment& segment : segments) segment.length += segment.length == 7 ? 1 : 0;
}

void truncate_offsets(Segments& segments) {
  for (sluice_segment& segment : segments) segment.offset &= 0xffffffff;
}

void truncate_lengths(Segments& segments) {
  for (sluice_segment& segment : segments)
    segment.length = std::min<std::uint64_t>(segment.length, 8 << 20);
}

void truncate_list(Segments& segments) { segments.resize(std::min<size_t>(segments.size(), 1024)); }

void drop_wild_segments(Segments& segments) {
  std::erase_if(segments, [](const sluice_segment& segment) { return segment.length > 1000; });
}

std::size_t repeat_one(Room room, std::size_t count) {
  room[count - 1] = room[0];
  return count;
}

std::size_t lose_a_late_one(Room room, std::size_t count) {
  return (room[count - 1].token & 0xffff) == 9'999 ? count - 1 : count;
}

std::size_t truncate_tokens(Room room, std::size_t count) {
  for (sluice_completion& completion : room) completion.token &= 0xffffffff;
  return count;
}

std::size_t hide_failures(Room room, std::size_t count) {
  for (sluice_completion& completion : room) completion.status = SLUICE_OK;
  return count;
}

std::size_t lose_cancellations(Room room, std::size_t count) {
  return room[0].status == SLUICE_CANCELED ? 0 : count;
}

void ignore_capacity(sluice_plugin& table) {
  table.poll = [](sluice_context* context, sluice_completion* room, std::size_t capacity,
                  std::size_t* count, sluice_error* error) {
    return sound.poll(context, room, capacity > 1 ? capacity + 1 : 1, count, error);
  };
}

void swallow_empty_reads(sluice_plugin& table) {
  table.read = [](sluice_context* context, const sluice_read* read, sluice_error* error) {
    return read->segment_count == 0 ? SLUICE_OK : sound.read(context, read, error);
  };
}

void serve_a_snapshot(sluice_plugin& table) {
  table.register_memory = [](sluice_context* context, const sluice_memory* memory, auto... rest) {
    static std::vector<char> snapshot;
    const char* const bytes = static_cast<char*>(memory->address);
    snapshot.assign(bytes, bytes + memory->length);
    const sluice_memory copy{sizeof copy, memory->kind, snapshot.data(), snapshot.size(), -1};
    return sound.register_memory(context, &copy, rest...);
  };
}

// Every key is the latest region's.
void reuse_keys(sluice_plugin& table) {
  static sluice_bytes latest;
  follow<&sluice_plugin::register_memory,
         [](auto, auto, auto, sluice_bytes* key, auto) { latest = *key; }>(table);
  table.read = [](sluice_context* context, const sluice_read* read, sluice_error* error) {
    sluice_read edited = *read;
    edited.key = latest;
    return sound.read(context, &edited, error);
  };
}

// The last read before a disconnect lands when the next peer connects.
void write_late(sluice_plugin& table) {
  static char* destination;
  destination = nullptr;
  follow<&sluice_plugin::read, [](auto, const sluice_read* read, auto) {
    destination = static_cast<char*>(read->segments[0].destination);
  }>(table);
  follow<&sluice_plugin::connect, [](auto...) {
    if (destination != nullptr) *destination = 0;
  }>(table);
}

// As long as it takes a frozen writer to thaw by itself.
constexpr std::chrono::milliseconds short_patience{1500};

void wait_in_read(sluice_plugin& table) {
  follow<&sluice_plugin::read, [](auto, const sluice_read* read, auto) {
    if ((read->token & 0xffff) == 0) std::this_thread::sleep_for(short_patience);
  }>(table);
}

// The descriptor is whatever the host had put there.
void never_wake(sluice_plugin& table) {
  table.prepare_wait = [](auto...) -> sluice_status { return SLUICE_OK; };
}

void never_sleep(sluice_plugin& table) {
  table.prepare_wait = [](auto...) -> sluice_status { return SLUICE_AGAIN; };
}

void map_a_copy(sluice_plugin& table) {
  table.map = [](auto context, auto peer, auto key, sluice_bytes* memory, auto error) {
    static std::vector<std::byte> copy;
    const sluice_status status = sound.map(context, peer, key, memory, error);
    if (status != SLUICE_OK) return status;
    const plugin::ByteView mapped = plugin::from_abi(*memory);
    copy.assign(mapped.begin(), mapped.end());
    memory->data = copy.data();
    return status;
  };
}

void count_nothing(sluice_plugin& table) {
  table.bytes_received = [](auto...) { return std::uint64_t{7}; };
}

void describe_nothing(sluice_plugin& table) {
  table.describe = [](auto...) {};
}

constexpr auto print = [](auto...) { ASSERT_EQ(write(STDERR_FILENO, "hello", 5), 5); };
constexpr auto leak = [](auto...) { ASSERT_GE(open("/dev/null", O_RDONLY | O_CLOEXEC), 0); };
constexpr auto ignore_signal = [](auto...) { ASSERT_NE(std::signal(SIGWINCH, SIG_IGN), SIG_ERR); };
constexpr auto raise_sigpipe = [](auto...) { ASSERT_EQ(std::raise(SIGPIPE), 0); };
constexpr auto log_secret = [](const sluice_open_args* args, auto...) {
  std::string text;
  for (const std::byte byte : plugin::from_abi(args->secret))
    for (const int shift : {4, 0}) text += "0123456789abcdef"[static_cast<int>(byte) >> shift & 15];
  args->log(args->log_user, SLUICE_LOG_DEBUG, text.c_str());
};

struct Defect {
  const char* name;
  void (*inflict)(sluice_plugin&);
  std::string_view check;
  std::string_view complaint;
  const char* plane = "sockets";
};

constexpr std::string_view timeout = "in vain";
constexpr auto on_open = &sluice_plugin::open;

const Defect defects[] = {
    {"AlignsOffsets", distort<align_offsets>, "odd_sizes_and_offsets", "wrong bytes"},
    {"RoundsUpLengths", distort<round_up_lengths>, "odd_sizes_and_offsets", "outside its dest"},
    {"TruncatesOffsets", distort<truncate_offsets>, "offsets_beyond_4_gib", "wrong bytes"},
    {"TruncatesLengths", distort<truncate_lengths>, "large_read", "wrong bytes"},
    {"TruncatesSegmentLists", distort<truncate_list>, "scattered_segments", "segment 1025"},
    {"IgnoresBadRanges", distort<drop_wild_segments>, "range_outside_region", "a read succeeded"},
    {"CompletesTwice", tamper<repeat_one>, "queued_reads", "completed twice"},
    {"LosesACompletion", tamper<lose_a_late_one>, "queued_reads", timeout},
    {"TruncatesTokens", tamper<truncate_tokens>, "whole_region", "no accepted read"},
    {"HidesFailures", tamper<hide_failures>, "writer_leaves", "wrong bytes"},
    {"LosesCancellations", tamper<lose_cancellations>, "disconnect_ends_reads", timeout},
    {"IgnoresCapacity", ignore_capacity, "queued_reads", "more completions than"},
    {"SwallowsEmptyReads", swallow_empty_reads, "empty_reads", timeout},
    {"ServesASnapshot", serve_a_snapshot, "rewritten_memory", "wrong bytes"},
    {"ReusesKeys", reuse_keys, "stale_key", "wrong bytes"},
    {"WritesLate", write_late, "disconnect_ends_reads", "after its read's completion"},
    {"WaitsInRead", wait_in_read, "stalled_writer", "a call waited"},
    {"NeverWakes", never_wake, "odd_sizes_and_offsets", timeout},
    {"NeverSleeps", never_sleep, "sleeps_when_idle", "never lets its host sleep"},
    {"MapsACopy", map_a_copy, "mapping", "does not show new bytes", "shm"},
    {"CountsNothing", count_nothing, "counting", "does not grow"},
    {"DescribesNothing", describe_nothing, "description", "does not say"},
    {"MisreportsOptions", misreport<on_open, SLUICE_FAILED>, "unknown_option", "instead of"},
    {"MisreportsMemoryKinds", misreport<&sluice_plugin::register_memory, SLUICE_INVALID>,
     "unknown_memory_kind", "instead of"},
    {"Prints", follow<on_open, print>, "prints_nothing", "it printed: hello"},
    {"LeaksDescriptors", follow<on_open, leak>, "leaks_no_descriptors", "left 2 descriptors"},
    {"ChangesAHandler", follow<on_open, ignore_signal>, "leaves_process_alone", "was changed"},
    {"RaisesSigpipe", follow<&sluice_plugin::read, raise_sigpipe>, "writer_leaves", "SIGPIPE"},
    {"LogsTheSecret", follow<on_open, log_secret>, "keeps_the_secret", "the secret is in"},
};

class BrokenPlugin : public testing::TestWithParam<Defect> {};

TEST_P(BrokenPlugin, FailsItsCheck) {
  const Defect& defect = GetParam();
  conformance::TestSubject subject =
      subject_on_loopback(SLUICE_PLANE_DIR "/libsluice_plane_" + std::string(defect.plane) + ".so");
  const bool takes_all_patience = defect.complaint == timeout || defect.inflict == never_sleep ||
                                  defect.inflict == wait_in_read;
  if (takes_all_patience) subject.patience = short_patience;
  sound = subject.plugin.table;
  defect.inflict(subject.plugin.table);

  const auto& checks = conformance::checks();
  const auto check = std::find_if(checks.begin(), checks.end(),
                                  [&](const auto& each) { return each.name == defect.check; });
  ASSERT_NE(check, checks.end());
  const conformance::CheckResult result = run(*check, subject);
  EXPECT_EQ(result.verdict, conformance::Verdict::failed);
  EXPECT_NE(result.detail.find(defect.complaint), std::string::npos) << result.detail;
}

INSTANTIATE_TEST_SUITE_P(Conformance, BrokenPlugin, testing::ValuesIn(defects),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace sluice::test
