#include "dataplane/rdma/read/read_endpoint.hpp"

#include <fmt/core.h>
#include <sys/epoll.h>

#include "dataplane/common/system.hpp"
#include "dataplane/rdma/discovery/advice.hpp"
#include "dataplane/rdma/fabric/doorbell.hpp"

namespace sluice::rdma {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;

constexpr std::size_t reads_per_source = 4096;
// A longer gap between polls means that the host was doing something else.
constexpr milliseconds longest_wait_counted{250};
// Without a descriptor, bytes move only while both sides poll. They do so flat out until nothing
// has happened for this long.
constexpr milliseconds spin_after_activity{200};

// A provider takes a name without its length, so one of the wrong size would be read past its end.
void check_name(ByteView name, const Endpoint& endpoint) {
  const bool is_text = endpoint.domain().info().addr_format == FI_ADDR_STR;
  if (is_text ? std::ranges::count(name, std::byte{}) == 0 : name.size() != endpoint.name().size())
    throw Failure(SLUICE_INVALID,
                  fmt::format("the writer's endpoint name of {} bytes does not suit {}",
                              name.size(), endpoint.domain().candidate().subject()));
}

std::string silence_text(const Source& source, milliseconds timeout) {
  std::string text = fmt::format("no read was {} for {} ms",
                                 source.in_flight > 0 ? "completed" : "accepted", timeout.count());
  if (source.answered) return text;
  const bool same_library = source.writer.library_version == fi_version();
  return fmt::format(
      "{}; check that this host reaches the writer's {}{}", text, source.writer.domain,
      same_library
          ? ""
          : fmt::format(", whose libfabric is {} where this one is {}",
                        version_text(source.writer.library_version), version_text(fi_version())));
}

}  // namespace

Channel::Channel(ChannelHub hub, OpenCandidate opened, std::string job_key)
    : hub_(hub), job_key_(std::move(job_key)), domain_(std::move(opened.domain)) {
  adopt(std::move(opened.endpoint));
}

void Channel::adopt(std::unique_ptr<Endpoint> endpoint) {
  const int descriptor = endpoint->wait_descriptor();
  pipeline_.emplace(std::move(endpoint));
  epoll_event readable{.events = EPOLLIN};
  if (descriptor >= 0)
    dataplane::checked(epoll_ctl(hub_.epoll, EPOLL_CTL_ADD, descriptor, &readable), "epoll_ctl");
}

Pipeline& Channel::pipeline() {
  if (!pipeline_) {
    adopt(std::make_unique<Endpoint>(*domain_));
    last_poll_ = Clock::now();
  }
  return *pipeline_;
}

// Reads change nothing at the writer, so those of healthy sources simply start again.
void Channel::close_pipeline() noexcept {
  if (!pipeline_) return;
  // It fails only if the descriptor was never added.
  if (const int descriptor = pipeline_->endpoint().wait_descriptor(); descriptor >= 0)
    epoll_ctl(hub_.epoll, EPOLL_CTL_DEL, descriptor, nullptr);
  for (Source* source : sources_) source->rewind();
  pipeline_.reset();
}

std::string Channel::attach(Source& source) {
  const Endpoint& endpoint = pipeline().endpoint();
  check_name(source.writer.name, endpoint);
  std::string name = endpoint.printable(source.writer.name);
  sources_.push_back(&source);
  busy_.reserve(sources_.capacity());
  return name;
}

void Channel::detach(Source& source) noexcept {
  if (!source.failure) source.failure = canceled_;
  settle_failures();
  std::erase(sources_, &source);
  if (sources_.empty()) close_pipeline();
}

bool Channel::start(Source& source, Read read) {
  if (source.failure) throw Failure(*source.failure);
  if (source.reads.size() >= reads_per_source) return false;
  const bool empty = read.all_posted();
  std::list<Read> newcomer{std::move(read)};
  hub_.completions.promise();
  if (empty) {
    hub_.completions.finish(newcomer.front().token, std::nullopt);
    return true;
  }
  keep_time();
  last_activity_ = last_poll_;
  if (source.reads.empty()) {
    busy_.push_back(&source);
    source.last_progress = time_waited_;
  }
  if (source.unposted == source.reads.end()) source.unposted = newcomer.begin();
  source.reads.splice(source.reads.end(), newcomer);
  // While the provider refuses, asking again for each new read would only cost time.
  if (!refused_) advance(source);
  if (source.failure) settle_failures();
  return true;
}

void Channel::poll() {
  keep_time();
  refused_ = false;
  collect();
  // Each source in turn gets the first pick of the room.
  if (!busy_.empty()) std::rotate(busy_.begin(), busy_.begin() + 1, busy_.end());
  for (Source* source : busy_) advance(*source);
  settle_failures();
}

void Channel::keep_time() {
  const Clock::time_point now = Clock::now();
  const Clock::duration gap = now - std::exchange(last_poll_, now);
  if (busy_.empty()) return;
  time_waited_ += std::min<Clock::duration>(gap, longest_wait_counted);
  // The writer may have given up on this reader and unmapped what it was sending. Reads that start
  // afresh are checked against their keys; those under way would make it copy from nowhere.
  if (gap > std::max(hub_.config.peer_timeout / 2, 2 * longest_wait_counted)) close_pipeline();
}

void Channel::collect() {
  if (!pipeline_) return;
  try {
    for (const Event& event : pipeline_->endpoint().poll()) handle(event);
  } catch (const CallFailure& failure) {
    for (Source* source : busy_) fail(*source, failure.status(), failure.what());
    close_pipeline();
  }
}

void Channel::handle(const Event& event) {
  const std::optional<Pipeline::Finished> finished = pipeline_->finish(event);
  if (!finished) {
    // shm does not say which read failed. With several suspects, the deadline finds the right one.
    if (!event.error.empty() && !event.spares_reads && busy_.size() == 1)
      fail(*busy_.front(), SLUICE_PEER_LOST, "fi_read: " + event.error);
    return;
  }
  Source& source = finished->source;
  if (!event.error.empty()) fail(source, SLUICE_PEER_LOST, "fi_read: " + event.error);
  if (source.failure) return;
  source.answered = true;
  source.last_progress = time_waited_;
  last_activity_ = last_poll_;
  if (finished->read->in_flight > 0 || !finished->read->all_posted()) return;
  hub_.completions.finish(finished->read->token, std::nullopt);
  source.reads.erase(finished->read);
  if (source.reads.empty()) std::erase(busy_, &source);
}

void Channel::advance(Source& source) {
  if (source.failure) return;
  try {
    ring_if_due(source);  // First, since shm takes no message while it streams a read.
    const Pipeline::Hindrance hindrance = pipeline().post(source);
    refused_ |= hindrance == Pipeline::Hindrance::refused;
    if (hindrance == Pipeline::Hindrance::crowded && source.in_flight == 0)
      source.last_progress = time_waited_;  // The wait is not this writer's fault.
    if (time_waited_ - source.last_progress > hub_.config.peer_timeout)
      fail(source, SLUICE_PEER_LOST, silence_text(source, hub_.config.peer_timeout));
  } catch (const CallFailure& failure) {
    fail(source, failure.status(), with_advice(failure).what());
  } catch (const std::exception&) {
    source.failure = dataplane::current_failure();
  }
}

// A writer that has gone quiet is left alone, or the rings would pile up in the queue.
void Channel::ring_if_due(Source& source) {
  if (source.writer.wants_doorbell && source.address != FI_ADDR_NOTAVAIL &&
      last_poll_ - source.last_ring >= ring_interval &&
      time_waited_ - source.last_progress < spin_after_activity &&
      ring(pipeline_->endpoint(), source.address))
    source.last_ring = last_poll_;
}

void Channel::fail(Source& source, sluice_status status, const std::string& cause) {
  if (!source.failure) source.failure.emplace(status, candidate().subject() + ": " + cause);
}

// A failed read completes only once nothing can touch its destination. The new endpoint is also rid
// of the broken connection, which would fail the next peer of that name.
void Channel::settle_failures() noexcept {
  const auto has_failed = [](const Source* source) { return source->failure.has_value(); };
  if (std::ranges::none_of(busy_, has_failed)) return;
  close_pipeline();
  for (Source* source : busy_) {
    if (!has_failed(source)) continue;
    for (const Read& read : source->reads) hub_.completions.finish(read.token, source->failure);
    source->reads.clear();
    source->rewind();
  }
  std::erase_if(busy_, has_failed);
}

std::optional<microseconds> Channel::longest_sleep() {
  constexpr microseconds for_ever{-1};
  if (!pipeline_) return busy_.empty() ? std::optional(for_ever) : std::nullopt;
  Endpoint& endpoint = pipeline_->endpoint();
  if (!endpoint.may_sleep()) return std::nullopt;
  if (busy_.empty()) return for_ever;
  // No descriptor announces that a refused read would now be taken.
  if (endpoint.wait_descriptor() >= 0) return milliseconds(refused_ ? 1 : 10);
  if (Clock::now() - last_activity_ > spin_after_activity) return milliseconds(1);
  return spinner_.pause();
}

}  // namespace sluice::rdma
