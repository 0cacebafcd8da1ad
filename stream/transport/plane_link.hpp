// One plane to one writer rank. It is up once a read of the writer's nonce has proved it.
#pragma once

#include <functional>

#include "control/protocol/wire.hpp"
#include "stream/transport/desk_request.hpp"
#include "stream/transport/link_health.hpp"
#include "stream/transport/planes.hpp"
#include "stream/transport/rails.hpp"

namespace sluice::stream {

// The writer's entry for a plane, if that offers a way in; otherwise null.
const wire::Access* granted(const wire::Vector<wire::Offset<wire::Access>>& planes,
                            std::string_view name);

// Calls that reach the plane throw plugin::Failure.
class PlaneLink {
 public:
  // Asks a rank for a plane that it keeps on demand.
  using Ask = std::function<DeskRequest(const wire::Rank& writer, std::string_view plane)>;

  PlaneLink(ConfiguredPlane& plane, const wire::Rank& writer, const Ask& ask);

  [[nodiscard]] ConfiguredPlane& plane() const { return *plane_; }
  [[nodiscard]] const LinkHealth& health() const { return health_; }
  // Whether the writer offers the region on this plane, or may yet.
  [[nodiscard]] bool is_offered(const wire::Region& region) const;
  [[nodiscard]] bool is_choice_for(const wire::Region& region) const;
  // Why it is not.
  [[nodiscard]] SkipReason reason_to_skip(const wire::Region& region) const;
  // The provider and domain, or the address.
  [[nodiscard]] std::string detail() const;

  [[nodiscard]] bool is_connected() const { return peer_ != nullptr; }
  void connect();
  // Of a link with no reads. It stays up.
  void hang_up();
  // Whether bytes have arrived since the last call. Not every plane can tell.
  std::optional<bool> has_received();
  // Whether they came to more than a handshake and a probe take, on this connection.
  [[nodiscard]] bool has_received_data() const { return received_ > 4 * KiB; }

  Rails& rails() { return rails_; }
  // Of a link that is up.
  std::span<Rail> all_rails() { return rails_.all(wire::bytes(offer_->address())); }

  // In these three, a null rail is the link's own peer.
  // Returns how many bytes the probe must read.
  std::uint64_t start_probe(Rail* rail);
  // False if they are not the writer's nonce.
  bool finish_probe(ByteView bytes, Rail* rail, Clock::time_point now);
  // Of the nonce, if `region` is null. False is back-pressure.
  bool read(const Rail* rail, const wire::Region* region, std::span<const sluice_segment> segments,
            std::uint64_t token, std::uint64_t element_size);

  [[nodiscard]] bool can_map() const { return mapper_ != nullptr; }
  // Empty while the mapping is on its way. SLUICE_UNAVAILABLE means that the region must be read.
  std::optional<ByteView> map(const wire::Region& region);
  // The writer has dropped the region.
  void forget(const wire::Region& region);

  // Pending reads will complete soon, and mappings stay. The first reason stands.
  void fail(SkipReason reason, Clock::time_point now, Seconds silence = {});
  void rule_out(SkipReason reason);
  void redial() { health_.redialled(); }
  [[nodiscard]] const SkipReason& last_failure() const { return reason_; }
  // Before the plane is closed.
  void drop_mappings() { mapper_.reset(); }

  // On the transfer engine's clock: when it last delivered, or failed.
  [[nodiscard]] Seconds last_event() const { return last_event_; }
  void note_event(Seconds now) { last_event_ = now; }
  // True once for each time that it goes out of use.
  bool may_warn() { return !std::exchange(has_warned_, true); }

  // What the read window has on it.
  struct Load {
    std::size_t reads = 0;
    std::size_t in_flight = 0;
    std::uint64_t bytes = 0;
  };
  Load load;
  Seconds quickest_probe = Seconds::max();  // with the handshake
  bool gave_way = false;  // It failed for want of descriptors, and there is room now.

 private:
  bool obtain_grant();
  [[nodiscard]] const wire::Access* access_to(const wire::Region& region) const;
  [[nodiscard]] ByteView key_of(const wire::Region& region) const;

  ConfiguredPlane* plane_;
  const wire::Rank* writer_;
  const wire::Access* offer_;  // null if the writer makes none
  const Ask* ask_;
  std::unique_ptr<DeskRequest> request_;
  Bytes grant_;                                                 // a wire::Grant
  std::map<std::uint64_t, const wire::Access*> late_accesses_;  // into that, by region
  Rails rails_;
  LinkHealth health_;
  SkipReason reason_;  // while it is no choice
  host::Plane::Peer peer_;
  // Stopping reads takes a disconnect, which would unmap the program's views. So on a plane that
  // maps, the first peer to pass a probe comes here for good, and any reads get another.
  host::Plane::Peer mapper_;
  bool mapper_is_suspect_ = false;  // it dates from before a failure
  std::uint64_t received_ = 0;
  Seconds last_event_{};
  bool has_warned_ = false;
};

}  // namespace sluice::stream
