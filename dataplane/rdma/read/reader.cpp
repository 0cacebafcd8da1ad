// The reader's side: it answers each writer's choice with the nearest devices of its own.
#include "dataplane/rdma/read/reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dataplane/rdma/discovery/advice.hpp"
#include "dataplane/rdma/discovery/job_key.hpp"
#include "dataplane/rdma/read/bare_loop.hpp"
#include "dataplane/rdma/read/paths.hpp"
#include "dataplane/rdma/read/read_endpoint.hpp"

namespace sluice::rdma {
namespace {

class WriterPeer final : public plugin::Peer {
 public:
  // `failures` goes up if this peer ends with a failure, or with reads that nobody answered.
  WriterPeer(ReadEndpoint& endpoint, WriterAddress writer, std::size_t rail, const Config& config,
             std::size_t* failures)
      : endpoint_(endpoint),
        writer_{std::move(writer)},
        rail_(rail),
        config_(config),
        failures_(failures),
        name_(endpoint.attach(writer_)) {}

  ~WriterPeer() override {
    if (failures_ != nullptr && (writer_.failure || was_refused_ || !writer_.reads.empty()))
      ++*failures_;
    endpoint_.detach(writer_);
  }

  bool read(ByteView key, std::span<const sluice_segment> segments, std::uint64_t token) override
      try {
    return endpoint_.start(writer_, {token, decode_key(key, rail_, segments), segments});
  } catch (const Failure&) {
    was_refused_ = true;  // The region may be on the writer's other rails alone.
    throw;
  }

  [[nodiscard]] std::uint64_t bytes_received() const noexcept override {
    return writer_.bytes_received;
  }

  double time_bare_reads(ByteView key, std::uint64_t length, std::uint32_t times) override {
    const sluice_segment start{0, length, nullptr};
    return time_bare_loop(endpoint_.domain(), writer_.published,
                          decode_key(key, rail_, {&start, 1}), length, times, config_.peer_timeout);
  }

  [[nodiscard]] Finding describe() const override {
    return {SLUICE_FINDING_CHOSEN, endpoint_.candidate().subject(),
            fmt::format("to {} on {}", name_, writer_.published.domain)};
  }

 private:
  ReadEndpoint& endpoint_;
  RemoteWriter writer_;
  std::size_t rail_;
  const Config& config_;
  std::size_t* failures_;
  std::string name_;
  bool was_refused_ = false;
};

class RdmaReader final : public plugin::Context {
 public:
  explicit RdmaReader(const Config& config) : selector_(config) { selector_.require_candidates(); }

  // After a failure it takes the next path that is as good, since only that rail may be down.
  std::unique_ptr<plugin::Peer> connect(ByteView address) override {
    std::vector<WriterAddress> writer = decode_addresses(address);
    std::size_t& failures = failures_[writer.front().name];
    Paths paths = paths_to(writer, selector_, 0);
    if (failures >= paths.equals) paths = paths_to(writer, selector_, failures / paths.equals);
    const auto first = paths.all.begin();
    std::rotate(first, first + failures % paths.equals, first + paths.equals);
    return connect_by(paths.all, writer, &failures);
  }

  std::uint32_t count_rails(ByteView address) override {
    return paths_to(decode_addresses(address), selector_, 0).rails;
  }

  std::unique_ptr<plugin::Peer> connect_rail(ByteView address, std::uint32_t rail) override {
    std::vector<WriterAddress> writer = decode_addresses(address);
    const Paths paths = paths_to(writer, selector_, 0);
    if (rail >= paths.rails) throw Failure(SLUICE_INVALID, "there is no such rail");
    return connect_by({&paths.all[rail], 1}, writer, nullptr);
  }

  std::unique_ptr<plugin::Region> register_destination(const sluice_memory& memory) override {
    return std::make_unique<Destination>(*this, memory);
  }

  std::size_t poll(std::span<sluice_completion> completions) override {
    for (ReadEndpoint& endpoint : endpoints_) endpoint.poll();
    return completions_.take(completions);
  }

  std::optional<sluice_wait> prepare_wait() override {
    return completions_.waiting() > 0 ? std::nullopt : waits_.prepare_wait(endpoints_);
  }

  [[nodiscard]] std::vector<Finding> describe() const override { return selector_.findings(); }

 private:
  class Destination final : public plugin::Region {
   public:
    Destination(RdmaReader& reader, const sluice_memory& memory)
        : reader_(reader), start_(static_cast<std::byte*>(memory.address)) {
      reader_.destinations_[start_] = memory.length;
    }
    ~Destination() override {
      for (ReadEndpoint& endpoint : reader_.endpoints_) endpoint.forget(start_);
      reader_.destinations_.erase(start_);
    }
    [[nodiscard]] ByteView key() const noexcept override { return {}; }

   private:
    RdmaReader& reader_;
    const std::byte* start_;
  };

  // Takes the first path whose device opens.
  std::unique_ptr<plugin::Peer> connect_by(std::span<const Path> paths,
                                           std::vector<WriterAddress>& writer,
                                           std::size_t* failures) try {
    const Config& config = selector_.config();
    require_job_key(*paths.front().own, writer.front().job_key, config.secret);
    for (const auto& [own, rail] : paths)
      if (ReadEndpoint* endpoint = endpoint_on(*own, writer.front().job_key))
        return std::make_unique<WriterPeer>(*endpoint, std::move(writer[rail]), rail, config,
                                            failures);
    throw selector_.all_rejected();
  } catch (const CallFailure& failure) {
    throw with_advice(failure);
  }

  ReadEndpoint* endpoint_on(const Candidate& candidate, const std::string& job_key) {
    for (ReadEndpoint& endpoint : endpoints_)
      if (&endpoint.candidate() == &candidate && endpoint.job_key() == job_key) return &endpoint;
    std::optional<OpenCandidate> opened = selector_.open(candidate, job_key);
    if (!opened) return nullptr;
    return &endpoints_.emplace_back(
        ReaderShared{selector_.config(), completions_, waits_, destinations_}, candidate,
        std::move(*opened), job_key);
  }

  DeviceSelector selector_;
  WaitSet waits_;
  dataplane::Completions completions_;
  Destinations destinations_;
  std::map<base::Bytes, std::size_t> failures_;  // By the name of a writer's first rail.
  std::list<ReadEndpoint> endpoints_;
};

}  // namespace

std::unique_ptr<plugin::Context> open_reader(const Config& config) {
  return std::make_unique<RdmaReader>(config);
}

}  // namespace sluice::rdma
