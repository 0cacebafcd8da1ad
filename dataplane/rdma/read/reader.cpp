// The reader's side: it answers each writer's choice with the nearest device of its own.
#include "dataplane/rdma/read/reader.hpp"

#include <fmt/core.h>
#include <sys/epoll.h>

#include "base/descriptor.hpp"
#include "dataplane/common/failure.hpp"
#include "dataplane/rdma/discovery/advice.hpp"
#include "dataplane/rdma/discovery/job_key.hpp"
#include "dataplane/rdma/read/read_endpoint.hpp"

namespace sluice::rdma {
namespace {

class WriterPeer final : public plugin::Peer {
 public:
  WriterPeer(ReadEndpoint& endpoint, WriterAddress writer)
      : endpoint_(endpoint), writer_{std::move(writer)}, name_(endpoint.attach(writer_)) {}
  ~WriterPeer() override { endpoint_.detach(writer_); }

  bool read(ByteView key, std::span<const sluice_segment> segments, std::uint64_t token) override {
    return endpoint_.start(writer_, {token, decode_key(key, segments), segments});
  }

  [[nodiscard]] std::uint64_t bytes_received() const noexcept override {
    return writer_.bytes_received;
  }

  [[nodiscard]] Finding describe() const override {
    return {SLUICE_FINDING_CHOSEN, endpoint_.candidate().subject(),
            fmt::format("to {} on {}", name_, writer_.published.domain)};
  }

 private:
  ReadEndpoint& endpoint_;
  RemoteWriter writer_;
  std::string name_;
};

class RdmaReader final : public plugin::Context {
 public:
  explicit RdmaReader(const Config& config)
      : selector_(config),
        epoll_(dataplane::checked(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")) {
    selector_.require_candidates();
  }

  std::unique_ptr<plugin::Peer> connect(ByteView address) override {
    WriterAddress writer = decode_address(address);
    try {
      ReadEndpoint& endpoint = endpoint_for(writer);
      return std::make_unique<WriterPeer>(endpoint, std::move(writer));
    } catch (const CallFailure& failure) {
      throw with_advice(failure);
    }
  }

  std::size_t poll(std::span<sluice_completion> completions) override {
    for (ReadEndpoint& endpoint : endpoints_) endpoint.poll();
    return completions_.take(completions);
  }

  std::optional<sluice_wait> prepare_wait() override {
    if (completions_.waiting() > 0) return std::nullopt;
    sluice_wait wait{epoll_.get(), -1};
    for (ReadEndpoint& endpoint : endpoints_) {
      const std::optional<std::chrono::microseconds> sleep = endpoint.longest_sleep();
      if (!sleep) return std::nullopt;
      if (sleep->count() >= 0 &&
          (wait.longest_sleep_us < 0 || sleep->count() < wait.longest_sleep_us))
        wait.longest_sleep_us = sleep->count();
    }
    return wait;
  }

  [[nodiscard]] std::vector<Finding> describe() const override { return selector_.findings(); }

 private:
  // Those that speak the writer's provider. Its subnet comes first, since rails may not be joined.
  [[nodiscard]] std::vector<const Candidate*> candidates_for(const WriterAddress& writer) const {
    const Provider provider(writer.provider);
    std::vector<const Candidate*> fitting;
    base::Strings others;
    for (const Candidate& candidate : selector_.candidates()) {
      if (candidate.provider == provider && candidate.info->addr_format == writer.address_format)
        fitting.push_back(&candidate);
      base::add_once(others, candidate.subject());
    }
    if (fitting.empty())
      throw Failure(SLUICE_UNAVAILABLE,
                    fmt::format("the writer has {} on {}, and the reader has {}", writer.provider,
                                writer.domain, base::join(others)));
    std::ranges::stable_sort(fitting, {}, [&](const Candidate* candidate) {
      return std::pair(candidate->subnet != writer.subnet, candidate->fabric != writer.fabric);
    });
    return fitting;
  }

  ReadEndpoint& endpoint_for(const WriterAddress& writer) {
    const std::vector<const Candidate*> fitting = candidates_for(writer);
    require_job_key(*fitting.front(), writer.job_key, selector_.config().secret);
    for (const Candidate* candidate : fitting) {
      for (ReadEndpoint& endpoint : endpoints_)
        if (&endpoint.candidate() == candidate && endpoint.job_key() == writer.job_key)
          return endpoint;
      if (std::optional<OpenCandidate> opened = selector_.open(*candidate, writer.job_key))
        return endpoints_.emplace_back(ReaderShared{selector_.config(), completions_, epoll_.get()},
                                       std::move(*opened), writer.job_key);
    }
    throw selector_.all_rejected();
  }

  DeviceSelector selector_;
  base::Descriptor epoll_;
  dataplane::Completions completions_;
  std::list<ReadEndpoint> endpoints_;
};

}  // namespace

std::unique_ptr<plugin::Context> open_reader(const Config& config) {
  return std::make_unique<RdmaReader>(config);
}

}  // namespace sluice::rdma
