#include "tools/conformance/writer.hpp"

#include <sys/eventfd.h>

#include <atomic>
#include <cstring>

#include "base/signals.hpp"

namespace sluice::conformance {
namespace {

// No word comes twice, so bytes from a wrong offset, region or moment never pass.
void fill(std::span<std::byte> bytes) {
  static std::atomic<std::uint64_t> fillings = 0;
  std::uint64_t counter = ++fillings << 40;
  std::byte* const start = bytes.data();
  for (std::size_t at = 0, size = bytes.size(); at < size; at += sizeof counter) {
    const std::uint64_t word = ++counter * 0x9e3779b97f4a7c15;
    if (size - at >= sizeof word)
      std::memcpy(start + at, &word, sizeof word);
    else
      std::memcpy(start + at, &word, size - at);
  }
}

}  // namespace

TestRegion::TestRegion(std::size_t size, const Kind& kind) {
  if (kind.in_memfd) memfd = base::create_sealed_file("conformance", size);
  pages = memfd ? base::Mapping::of_file(memfd.get(), size, PROT_READ | PROT_WRITE)
                : base::Mapping::anonymous(size);
  bytes = pages.bytes();
  fill(bytes.subspan(kind.blank));
}

PlaneWriter::PlaneWriter(const TestSubject& subject)
    : PlaneWriter(subject, config_for(subject, SLUICE_ROLE_WRITER)) {}

PlaneWriter::PlaneWriter(const TestSubject& subject, const plugin::Config& config)
    : patience_(subject.patience),
      plane_(std::in_place, subject.plugin, config),
      alarm_(base::checked(eventfd(0, EFD_CLOEXEC), "eventfd")) {
  const ByteView address = plane_->address();
  address_.assign(address.begin(), address.end());
  thread_ = std::thread([this] { serve(); });
}

PlaneWriter::~PlaneWriter() { stop(); }

TestRegion& PlaneWriter::expose(std::size_t size, const TestRegion::Kind& kind) {
  TestRegion& region = regions_.emplace_back(size, kind);
  const std::lock_guard lock(mutex_);

  registrations_.emplace_back(
      &region, plane_->register_memory(region.bytes, region.memfd.get(), kind.memory));
  const ByteView key = registrations_.back().second.key;
  region.key.assign(key.begin(), key.end());
  return region;
}

void PlaneWriter::rewrite(TestRegion& region) {
  const std::lock_guard lock(mutex_);
  fill(region.bytes);
}

void PlaneWriter::retire(TestRegion& region, bool discards) {
  const std::lock_guard lock(mutex_);
  for (auto& [each, registration] : registrations_)
    if (discards && each == &region) plane_->discard(std::move(registration.region));
  std::erase_if(registrations_, [&](const auto& entry) { return entry.first == &region; });
  region.memfd = {};
  replace_pages(region.bytes, PROT_NONE);
}

void PlaneWriter::freeze() {
  const std::lock_guard lock(mutex_);
  frozen_until_ = Clock::now() + patience_;
}

void PlaneWriter::thaw() {
  const std::lock_guard lock(mutex_);
  const bool in_time = Clock::now() < std::exchange(frozen_until_, std::nullopt);
  thawed_.notify_one();
  require(in_time, "a call waited for a writer that was not being polled");
}

void PlaneWriter::close() {
  stop();
  while (!registrations_.empty()) retire(*registrations_.back().first);
  plane_.reset();
  require(breakdown_.empty(), "a writer's poll failed: {}", breakdown_);
}

void PlaneWriter::stop() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  thawed_.notify_one();
  eventfd_write(alarm_.get(), 1);  // Only a counter near 2^64 refuses it.
  thread_.join();
}

void PlaneWriter::serve() {
  try {
    const base::BlockedSignals blocked({SIGPIPE});  // The checks must see that one.
    while (!with_plane([this](host::Plane&) { return stopping_; })) take_turn();
  } catch (const std::exception& error) {
    breakdown_ = error.what();
  }
}

void PlaneWriter::take_turn() {
  std::unique_lock lock(mutex_);
  while (!stopping_ && Clock::now() < frozen_until_)
    thawed_.wait_until(lock, Clock::time_point(*frozen_until_));
  std::array<sluice_completion, 1> room{};
  require(plane_->poll(room).empty(), "it returned a completion");
  const std::optional<sluice_wait> wait = plane_->prepare_wait();
  lock.unlock();
  if (wait)
    sleep_on(*wait, std::chrono::hours(1), alarm_.get());
  else
    std::this_thread::yield();
}

}  // namespace sluice::conformance
