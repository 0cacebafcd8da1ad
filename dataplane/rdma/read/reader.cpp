// The reader's side: it answers each writer's choice with the nearest device of its own.
#include "dataplane/rdma/read/reader.hpp"

#include <fmt/core.h>
#include <sys/epoll.h>

#include "dataplane/common/system.hpp"
#include "dataplane/rdma/discovery/advice.hpp"
#include "dataplane/rdma/discovery/job_key.hpp"
#include "dataplane/rdma/read/read_endpoint.hpp"

namespace sluice::rdma {
namespace {

class WriterPeer final : public plugin::Peer {
 public:
  WriterPeer(Channel& channel, WriterAddress writer)
      : channel_(channel), source_{std::move(writer)}, name_(channel.attach(source_)) {}
  ~WriterPeer() override { channel_.detach(source_); }

  bool read(ByteView key, std::span<const sluice_segment> segments, std::uint64_t token) override {
    return channel_.start(source_, {token, decode_key(key, segments), segments});
  }

  [[nodiscard]] Finding describe() const override {
    return {SLUICE_FINDING_CHOSEN, channel_.candidate().subject(),
            fmt::format("to {} on {}", name_, source_.writer.domain)};
  }

 private:
  Channel& channel_;
  Source source_;
  std::string name_;
};

class ReaderContext final : public plugin::Context {
 public:
  explicit ReaderContext(const Config& config)
      : selection_(config),
        epoll_(dataplane::checked(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")) {
    selection_.require_candidates();
  }

  std::unique_ptr<plugin::Peer> connect(ByteView address) override {
    WriterAddress writer = decode_address(address);
    try {
      Channel& channel = channel_to(writer);
      return std::make_unique<WriterPeer>(channel, std::move(writer));
    } catch (const CallFailure& failure) {
      throw with_advice(failure);
    }
  }

  std::size_t poll(std::span<sluice_completion> completions) override {
    for (Channel& channel : channels_) channel.poll();
    return completions_.take(completions);
  }

  std::optional<sluice_wait> prepare_wait() override {
    if (completions_.waiting() > 0) return std::nullopt;
    sluice_wait wait{epoll_.get(), -1};
    for (Channel& channel : channels_) {
      const std::optional<std::chrono::microseconds> sleep = channel.longest_sleep();
      if (!sleep) return std::nullopt;
      if (sleep->count() >= 0 &&
          (wait.longest_sleep_us < 0 || sleep->count() < wait.longest_sleep_us))
        wait.longest_sleep_us = sleep->count();
    }
    return wait;
  }

  [[nodiscard]] std::vector<Finding> describe() const override { return selection_.findings(); }

 private:
  // Those that speak the writer's provider. Its subnet comes first, since rails may not be joined.
  [[nodiscard]] std::vector<const Candidate*> candidates_for(const WriterAddress& writer) const {
    const Provider provider(writer.provider);
    std::vector<const Candidate*> fitting;
    Strings others;
    for (const Candidate& candidate : selection_.candidates()) {
      if (candidate.provider == provider && candidate.info->addr_format == writer.address_format)
        fitting.push_back(&candidate);
      add_once(others, candidate.subject());
    }
    if (fitting.empty())
      throw Failure(SLUICE_UNAVAILABLE,
                    fmt::format("the writer has {} on {}, and the reader has {}", writer.provider,
                                writer.domain, join(others)));
    std::ranges::stable_sort(fitting, {}, [&](const Candidate* candidate) {
      return std::pair(candidate->subnet != writer.subnet, candidate->fabric != writer.fabric);
    });
    return fitting;
  }

  Channel& channel_to(const WriterAddress& writer) {
    const std::vector<const Candidate*> fitting = candidates_for(writer);
    require_job_key(fitting.front()->provider, writer.job_key, selection_.config().secret);
    for (const Candidate* candidate : fitting) {
      for (Channel& channel : channels_)
        if (&channel.candidate() == candidate && channel.job_key() == writer.job_key)
          return channel;
      if (std::optional<OpenCandidate> opened = selection_.open(*candidate, writer.job_key))
        return channels_.emplace_back(ChannelHub{selection_.config(), completions_, epoll_.get()},
                                      std::move(*opened), writer.job_key);
    }
    throw selection_.all_rejected();
  }

  Selection selection_;
  dataplane::Descriptor epoll_;
  dataplane::Completions completions_;
  std::list<Channel> channels_;
};

}  // namespace

std::unique_ptr<plugin::Context> open_reader(const Config& config) {
  return std::make_unique<ReaderContext>(config);
}

}  // namespace sluice::rdma
