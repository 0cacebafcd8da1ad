#include "dataplane/rdma/read/read_endpoint.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "dataplane/common/failure.hpp"
#include "dataplane/rdma/discovery/advice.hpp"
#include "dataplane/rdma/fabric/doorbell.hpp"

namespace sluice::rdma {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;

constexpr std::size_t reads_per_writer = 4096;
// A longer gap between polls means that the host was doing something else.
constexpr milliseconds longest_wait_counted{250};
// Without a descriptor, bytes move only while both sides poll. They do so flat out until nothing
// has happened for this long.
constexpr milliseconds spin_after_activity{200};

// A provider takes a name without its length, so one of the wrong size would be read past its end.
void check_name(ByteView name, const FabricEndpoint& endpoint) {
  const bool is_text = endpoint.domain().info().addr_format == FI_ADDR_STR;
  if (is_text ? std::ranges::count(name, std::byte{}) == 0 : name.size() != endpoint.name().size())
    throw Failure(SLUICE_INVALID,
                  fmt::format("the writer's endpoint name of {} bytes does not suit {}",
                              name.size(), endpoint.domain().candidate().subject()));
}

std::string silence_text(const RemoteWriter& writer, milliseconds timeout) {
  std::string text = fmt::format("no read was {} for {} ms",
                                 writer.in_flight > 0 ? "completed" : "accepted", timeout.count());
  if (writer.bytes_received > 0) return text;
  const bool same_library = writer.published.library_version == fi_version();
  return fmt::format("{}; check that this host reaches the writer's {}{}", text,
                     writer.published.domain,
                     same_library ? ""
                                  : fmt::format(", whose libfabric is {} where this one is {}",
                                                version_text(writer.published.library_version),
                                                version_text(fi_version())));
}

// Whether its operations end as soon as those to a healthy writer would.
bool drains(Pipeline& pipeline) noexcept try {
  const Clock::time_point deadline = Clock::now() + milliseconds(50);
  while (!pipeline.is_idle() && Clock::now() < deadline)
    for (const FabricEvent& event : pipeline.endpoint().poll()) pipeline.finish(event);
  return pipeline.is_idle();
} catch (const std::exception&) {
  return false;
}

// It stays open until the process exits. What it still reads lands in its own pool.
void abandon(std::unique_ptr<Pipeline> pipeline) noexcept {
  struct Abandoned {
    Pipeline* pipeline;
    Abandoned* earlier;
  };
  static std::atomic<Abandoned*> latest = nullptr;  // So that leak checkers know of them.
  if (auto* entry = new (std::nothrow) Abandoned{pipeline.get(), nullptr})
    entry->earlier = latest.exchange(entry);
  std::ignore = pipeline.release();
}

}  // namespace

ReadEndpoint::ReadEndpoint(ReaderShared shared, const Candidate& candidate, OpenCandidate opened,
                           std::string job_key)
    : shared_(shared),
      job_key_(std::move(job_key)),
      candidate_(candidate),
      domain_(std::move(opened.domain)) {
  adopt(std::move(opened.endpoint));
}

void ReadEndpoint::adopt(std::unique_ptr<FabricEndpoint> endpoint) {
  pipeline_ = std::make_unique<Pipeline>(std::move(endpoint), shared_.destinations);
  shared_.waits.add(pipeline_->endpoint());
}

Pipeline& ReadEndpoint::pipeline() {
  if (!pipeline_) {
    adopt(std::make_unique<FabricEndpoint>(domain_, SLUICE_ROLE_READER));
    last_poll_ = Clock::now();
  }
  return *pipeline_;
}

// Reads change nothing at the writer, so those of healthy writers simply start again.
void ReadEndpoint::close_pipeline() noexcept {
  if (!pipeline_) return;
  shared_.waits.remove(pipeline_->endpoint());
  const bool close_waits = candidate_.has(Quirk::close_waits_for_reads);
  for (RemoteWriter* writer : writers_) {
    if (close_waits) pipeline_->disown(*writer);
    writer->rewind();
  }
  if (close_waits && !drains(*pipeline_)) abandon(std::move(pipeline_));
  pipeline_.reset();
}

void ReadEndpoint::forget(const std::byte* destination) noexcept {
  if (pipeline_) pipeline_->forget(destination);
}

std::string ReadEndpoint::attach(RemoteWriter& writer) {
  const FabricEndpoint& endpoint = pipeline().endpoint();
  check_name(writer.published.name, endpoint);
  std::string name = endpoint.printable(writer.published.name);
  writers_.push_back(&writer);
  busy_.reserve(writers_.capacity());
  return name;
}

void ReadEndpoint::detach(RemoteWriter& writer) noexcept {
  if (!writer.failure) writer.failure = canceled_;
  settle_failures();
  std::erase(writers_, &writer);
  // A writer that is dialled again and again must not cost an abandoned endpoint each time.
  if (writers_.empty() && pipeline_ && pipeline_->is_idle()) close_pipeline();
}

bool ReadEndpoint::start(RemoteWriter& writer, HostRead read) {
  if (writer.failure) throw Failure(*writer.failure);
  if (writer.reads.size() >= reads_per_writer) return false;
  const bool empty = read.all_posted();
  std::list<HostRead> newcomer{read};
  shared_.completions.promise();
  if (empty) {
    shared_.completions.finish(newcomer.front().token, std::nullopt);
    return true;
  }
  keep_time();
  last_activity_ = last_poll_;
  if (writer.reads.empty()) {
    busy_.push_back(&writer);
    writer.last_progress = time_waited_;
  }
  if (writer.unposted == writer.reads.end()) writer.unposted = newcomer.begin();
  writer.reads.splice(writer.reads.end(), newcomer);
  // While the provider refuses, asking again for each new read would only cost time.
  if (!refused_) advance(writer);
  if (writer.failure) settle_failures();
  return true;
}

void ReadEndpoint::poll() {
  keep_time();
  refused_ = false;
  collect();
  // Each writer in turn gets the first pick of the room.
  if (!busy_.empty()) std::rotate(busy_.begin(), busy_.begin() + 1, busy_.end());
  for (RemoteWriter* writer : busy_) advance(*writer);
  settle_failures();
}

void ReadEndpoint::keep_time() {
  const Clock::time_point now = Clock::now();
  const Clock::duration gap = now - std::exchange(last_poll_, now);
  if (busy_.empty()) return;
  time_waited_ += std::min<Clock::duration>(gap, longest_wait_counted);
  // The writer may have given up on this reader and unmapped what it was sending. Reads that start
  // afresh are checked against their keys; those under way would make it copy from nowhere.
  if (gap > std::max(shared_.config.peer_timeout / 2, 2 * longest_wait_counted)) close_pipeline();
}

void ReadEndpoint::collect() {
  if (!pipeline_) return;
  try {
    for (const FabricEvent& event : pipeline_->endpoint().poll()) handle(event);
  } catch (const CallFailure& failure) {
    for (RemoteWriter* writer : busy_) fail(*writer, failure.status(), failure.what());
    close_pipeline();
  }
}

void ReadEndpoint::handle(const FabricEvent& event) {
  const std::optional<Pipeline::Finished> finished = pipeline_->finish(event);
  if (!finished) {
    // shm does not say which read failed. With several suspects, the deadline finds the right one.
    if (!event.error.empty() && !event.spares_reads && busy_.size() == 1)
      fail(*busy_.front(), SLUICE_PEER_LOST, "fi_read: " + event.error);
    return;
  }
  if (finished->writer == nullptr) return;
  RemoteWriter& writer = *finished->writer;
  if (!event.error.empty()) fail(writer, SLUICE_PEER_LOST, "fi_read: " + event.error);
  if (writer.failure) return;
  writer.bytes_received += finished->bytes;
  writer.pace.completed(finished->bytes, time_waited_);
  writer.last_progress = time_waited_;
  last_activity_ = last_poll_;
  if (finished->read->in_flight > 0 || !finished->read->all_posted()) return;
  shared_.completions.finish(finished->read->token, std::nullopt);
  writer.reads.erase(finished->read);
  if (writer.reads.empty()) std::erase(busy_, &writer);
}

void ReadEndpoint::advance(RemoteWriter& writer) {
  if (writer.failure) return;
  try {
    ring_if_due(writer);  // First, since shm takes no message while it streams a read.
    const Pipeline::PostResult result = pipeline().post(writer);
    refused_ |= result == Pipeline::PostResult::again;
    if (result == Pipeline::PostResult::no_room && writer.in_flight == 0)
      writer.last_progress = time_waited_;  // The wait is not this writer's fault.
    if (time_waited_ - writer.last_progress > shared_.config.peer_timeout)
      fail(writer, SLUICE_PEER_LOST, silence_text(writer, shared_.config.peer_timeout));
  } catch (const CallFailure& failure) {
    fail(writer, failure.status(), with_advice(failure).what());
  } catch (const std::exception&) {
    writer.failure = dataplane::current_failure();
  }
}

// A writer that has gone quiet is left alone, or the rings would pile up in the queue.
void ReadEndpoint::ring_if_due(RemoteWriter& writer) {
  if (writer.published.wants_doorbell && writer.address != FI_ADDR_NOTAVAIL &&
      last_poll_ - writer.last_ring >= ring_interval &&
      time_waited_ - writer.last_progress < spin_after_activity &&
      ring(pipeline_->endpoint(), writer.address))
    writer.last_ring = last_poll_;
}

void ReadEndpoint::fail(RemoteWriter& writer, sluice_status status, const std::string& cause) {
  if (!writer.failure) writer.failure.emplace(status, candidate().subject() + ": " + cause);
}

// A failed read completes only once nothing can touch its destination. The new endpoint is also rid
// of the broken connection, which would fail the next peer of that name.
void ReadEndpoint::settle_failures() noexcept {
  const auto has_failed = [](const RemoteWriter* writer) { return writer->failure.has_value(); };
  if (std::ranges::none_of(busy_, has_failed)) return;
  const bool disowns = pipeline_ && candidate_.has(Quirk::close_waits_for_reads);
  if (!disowns) close_pipeline();
  for (RemoteWriter* writer : busy_) {
    if (!has_failed(writer)) continue;
    if (disowns) pipeline_->disown(*writer);
    for (const HostRead& read : writer->reads)
      shared_.completions.finish(read.token, writer->failure);
    writer->reads.clear();
    writer->rewind();
  }
  std::erase_if(busy_, has_failed);
  if (disowns && pipeline_->is_clogged()) close_pipeline();
}

std::optional<microseconds> ReadEndpoint::longest_sleep() {
  constexpr microseconds for_ever{-1};
  if (!pipeline_) return busy_.empty() ? std::optional(for_ever) : std::nullopt;
  FabricEndpoint& endpoint = pipeline_->endpoint();
  if (!endpoint.may_sleep()) return std::nullopt;
  if (busy_.empty()) return for_ever;
  // No descriptor announces that a refused read would now be taken.
  if (endpoint.wait_descriptor() >= 0) return milliseconds(refused_ ? 1 : 10);
  if (Clock::now() - last_activity_ > spin_after_activity) return milliseconds(1);
  return spinner_.pause();
}

}  // namespace sluice::rdma
