#include "tools/conformance/reader.hpp"

#include <algorithm>
#include <cstring>

namespace sluice::conformance {
namespace {

constexpr std::size_t guard_size = 17;
constexpr int filler = 0xa5;

// Tokens use all 64 bits.
constexpr std::uint64_t first_token = 0xfedc'ba98'0000'0000;

bool is_filler(ByteView bytes) {
  return bytes[0] == std::byte{filler} &&
         std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
}

}  // namespace

CheckedRead::CheckedRead(Bytes region_key, const Ranges& ranges) : key(std::move(region_key)) {
  for (const auto& [offset, length] : ranges)
    segments.push_back(
        {offset, length, &buffers.emplace_back(length + 2 * guard_size)[guard_size]});
  blank();
}

void CheckedRead::verify(ByteView region) const {
  if (failure)
    throw Breach(
        fmt::format("a read failed with {}: {}", name_of(failure->status()), failure->what()));
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const sluice_segment& segment = segments[i];
    require(std::memcmp(segment.destination, region.data() + segment.offset, segment.length) == 0,
            "a read succeeded with wrong bytes in segment {} of {} ({} bytes from offset {})",
            i + 1, segments.size(), segment.length, segment.offset);
    const ByteView buffer = buffers[i];
    require(is_filler(buffer.first(guard_size)) && is_filler(buffer.last(guard_size)),
            "a read of {} bytes wrote outside its destination", segment.length);
  }
}

void CheckedRead::blank() {
  for (Bytes& buffer : buffers) std::memset(buffer.data(), filler, buffer.size());
}

bool CheckedRead::is_blank() const {
  return std::all_of(buffers.begin(), buffers.end(), is_filler);
}

PlaneReader::PlaneReader(const TestSubject& subject)
    : PlaneReader(subject, config_for(subject, SLUICE_ROLE_READER)) {}

PlaneReader::PlaneReader(const TestSubject& subject, const plugin::Config& config)
    : patience_(subject.patience), plane_(subject.plugin, config) {}

PeerHandle& PlaneReader::connect(ByteView address) {
  Bytes borrowed(address.begin(), address.end());
  PeerHandle& peer = peers_.emplace_back(plane_.connect(borrowed));
  std::fill(borrowed.begin(), borrowed.end(), std::byte{0});
  return peer;
}

CheckedRead& PlaneReader::prepare(const Bytes& key, const Ranges& ranges) {
  // One that was never taken must get no completion.
  if (reads_.size() > offered_) reads_.back().ended = true;
  offered_ = reads_.size();
  return reads_.emplace_back(key, ranges);
}

bool PlaneReader::offer(const PeerHandle& peer) {
  CheckedRead& transfer = reads_.back();
  try {
    if (!plane_.read(peer, transfer.key, transfer.segments, first_token + offered_,
                     transfer.element_size))
      return false;
    ++pending_;
  } catch (const Failure& failure) {
    transfer.ended = true;
    transfer.failure = failure;
  }
  ++offered_;
  return true;
}

CheckedRead& PlaneReader::start(const PeerHandle& peer, const Bytes& key, const Ranges& ranges) {
  CheckedRead& transfer = prepare(key, ranges);
  await([&] { return offer(peer); }, "the end of back-pressure");
  return transfer;
}

std::vector<CheckedRead*> PlaneReader::start_some(const PeerHandle& peer, const TestRegion& region,
                                                  int count) {
  std::vector<CheckedRead*> started;
  while (std::ssize(started) < count) {
    CheckedRead& transfer = prepare(region.key, all_of(region));
    if (!offer(peer)) break;
    started.push_back(&transfer);
  }
  return started;
}

bool PlaneReader::poll_until(const std::function<bool()>& done, Clock::duration limit) {
  const Clock::time_point deadline = Clock::now() + limit;
  while (!done()) {
    if (Clock::now() >= deadline) return false;
    if (poll() > 0) continue;
    if (done()) break;
    if (const std::optional<sluice_wait> wait = plane_.prepare_wait())
      sleep_on(*wait, deadline - Clock::now());
    else
      std::this_thread::yield();
  }
  return true;
}

void PlaneReader::await(const std::function<bool()>& done, std::string_view what) {
  require(poll_until(done, patience_),
          "waited {} ms in vain for {}; if it came, prepare_wait gave no wake-up for it",
          patience_.count(), what);
}

// Patience starts afresh at each completion, since a slow plane is no breach.
void PlaneReader::await_completions() {
  while (pending_ > 0)
    await([this, before = pending_] { return pending_ < before; }, "a completion");
}

void PlaneReader::abandon(PeerHandle& peer) {
  poll_until([this] { return pending_ == 0; }, a_while);
  peer.reset();
  await_completions();
}

CheckedRead& PlaneReader::fetch(const PeerHandle& peer, const TestRegion& region,
                                const Ranges& ranges) {
  CheckedRead& transfer = start(peer, region.key, ranges);
  await([&] { return transfer.ended; }, "a completion");
  transfer.verify(region.bytes);
  return transfer;
}

// The capacity varies, and the room beyond it catches a plane that ignores it.
std::size_t PlaneReader::poll() {
  constexpr std::size_t largest_capacity = 7;
  room_.resize(largest_capacity + pending_);
  const std::span filled = plane_.poll(std::span(room_).first(1 + polls_++ % largest_capacity));
  for (const sluice_completion& completion : filled) complete(completion);
  return filled.size();
}

void PlaneReader::complete(const sluice_completion& completion) {
  const std::uint64_t index = completion.token - first_token;
  require(index < offered_, "a completion has the token {:#x}, which no accepted read had",
          completion.token);
  CheckedRead& transfer = reads_[index];
  require(!transfer.ended, "a read completed twice, or after read had refused it");
  require(completion.status != SLUICE_AGAIN, "a completion has the status SLUICE_AGAIN");
  transfer.ended = true;
  --pending_;
  if (completion.status != SLUICE_OK)
    transfer.failure.emplace(completion.status, completion.text != nullptr ? completion.text : "");
}

}  // namespace sluice::conformance
