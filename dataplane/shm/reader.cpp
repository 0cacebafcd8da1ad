#include "dataplane/shm/reader.hpp"

#include "dataplane/connection/writer_connection.hpp"
#include "dataplane/shm/address.hpp"
#include "dataplane/shm/grant.hpp"
#include "dataplane/shm/mapping.hpp"

namespace sluice::dataplane::shm {
namespace {

constexpr std::size_t most_waiting_reads = 4096;

// What a reader has of one of the writer's regions: nothing yet, a mapping, or a refusal.
struct GrantedRegion {
  struct WaitingRead {
    std::span<const sluice_segment> segments;
    std::uint64_t token;
  };

  void copy(std::span<const sluice_segment> segments) const {
    for (const auto& [offset, size, destination] : segments)
      if (size > 0) std::memcpy(destination, &mapping->bytes()[offset], size);
  }

  std::uint64_t length;
  std::optional<base::Mapping> mapping;
  std::optional<Failure> refusal;
  std::vector<WaitingRead> waiting;
};

class ShmWriterConnection final : public plugin::Peer, private WriterConnection {
 public:
  ShmWriterConnection(ReaderShared& shared, const WriterAddress& address)
      : WriterConnection(shared, address.writer, "shared memory") {
    dial({address.endpoint()});
  }
  ~ShmWriterConnection() override { fail_pending(shared_.canceled); }

  [[nodiscard]] plugin::Finding describe() const override { return finding(); }

  bool read(ByteView key, std::span<const sluice_segment> segments, std::uint64_t token) override {
    GrantedRegion& region = obtain(checked_key(key, segments));
    if (region.mapping) {
      shared_.completions.promise();
      region.copy(segments);
      shared_.completions.finish(token, std::nullopt);
      return true;
    }
    if (region.waiting.size() == most_waiting_reads) return false;
    region.waiting.reserve(std::bit_ceil(region.waiting.size() + 1));
    shared_.completions.promise();
    region.waiting.push_back({segments, token});
    return true;
  }

  std::optional<ByteView> map(ByteView key) override {
    const GrantedRegion& region = obtain(checked_key(key));
    return region.mapping ? std::optional<ByteView>(region.mapping->bytes()) : std::nullopt;
  }

  void forget(ByteView key) noexcept override {
    if (key.size() == sizeof(RegionKey)) regions_.erase(base::load<RegionKey>(key).id);
  }

 private:
  // The region is mapped, or else on its way. A refusal is told once, since the lack of memory or
  // descriptors behind it may pass.
  GrantedRegion& obtain(const RegionKey& key) {
    if (!regions_.contains(key.id)) request(key);
    GrantedRegion& region = regions_.at(key.id);
    if (region.length != key.length) throw no_such_region();
    if (region.refusal) throw Failure(*regions_.extract(key.id).mapped().refusal);
    if (!region.mapping) throw_if_broken();
    return region;
  }

  void request(const RegionKey& key) {
    throw_if_broken();
    if (socket_) socket_->await_writable();
    requests_.push(key.id);
    regions_.emplace(key.id, GrantedRegion{key.length});
  }

  // One grant a turn, since mapping it may take milliseconds.
  void exchange() override {
    if (!requests_.flush(socket_->fd())) socket_->await_writable();
    if (const std::optional<ReceivedGrant> received = receive_grant(socket_->fd())) take(*received);
    socket_->await_readable();
  }

  void take(const ReceivedGrant& received) {
    const auto found = regions_.find(received.grant.region);
    // The region may have been forgotten, and asked for again, while its grant was on the way.
    if (found == regions_.end() || found->second.mapping || found->second.refusal) return;
    GrantedRegion& region = found->second;
    try {
      if (received.memfd_dropped) throw system_failure("receiving a memfd", EMFILE);
      if (!received.memfd || received.grant.length != region.length) throw no_such_region();
      region.mapping = map_region(received.memfd.get(), region.length);
    } catch (const std::exception&) {
      region.refusal = current_failure();
    }
    const bool told = !region.waiting.empty();
    finish_waiting(region, region.refusal);
    if (region.refusal && told) regions_.erase(found);
  }

  void finish_waiting(GrantedRegion& region, const std::optional<Failure>& failure) noexcept {
    for (const GrantedRegion::WaitingRead& read : std::exchange(region.waiting, {})) {
      if (!failure) region.copy(read.segments);
      shared_.completions.finish(read.token, failure);
    }
  }

  void fail_pending(const Failure& failure) noexcept override {
    for (auto& [id, region] : regions_) finish_waiting(region, failure);
  }

  Outgoing requests_;
  std::unordered_map<RegionId, GrantedRegion> regions_;
};

class ShmReader final : public ReaderContext {
 public:
  using ReaderContext::ReaderContext;

  std::unique_ptr<plugin::Peer> connect(ByteView bytes) override {
    const WriterAddress address = WriterAddress::parse(bytes);
    address.require_reach_from(here_);
    return std::make_unique<ShmWriterConnection>(shared_, address);
  }
  [[nodiscard]] std::vector<plugin::Finding> describe() const override {
    return {{SLUICE_FINDING_CHOSEN, "shared memory", "maps the memfds of writers on this host"}};
  }

 private:
  Locality here_ = Locality::here();
};

}  // namespace

std::unique_ptr<plugin::Context> open_reader(const plugin::Config& config) {
  return std::make_unique<ShmReader>(config);
}

}  // namespace sluice::dataplane::shm
