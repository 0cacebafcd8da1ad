// All the links to one writer rank, in the order of DataTransport, and the user's account of them.
#pragma once

#include <sluice/reader.hpp>

#include "stream/transport/plane_link.hpp"

namespace sluice::stream {

// "shm, not rdma (there is no device), sockets".
std::string planes_of(const wire::Rank& writer);

class RankRoutes {
 public:
  RankRoutes(int rank, const wire::Rank& writer, std::span<ConfiguredPlane> planes,
             const PlaneLink::Ask& ask, const Log& log);

  [[nodiscard]] const wire::Rank& writer() const { return writer_; }
  // "writer rank 3 on node7".
  [[nodiscard]] std::string name() const;
  [[nodiscard]] Route route() const;
  std::span<PlaneLink> links() { return links_; }

  // Null if no link is left.
  PlaneLink* first_choice(const wire::Region& region);
  [[nodiscard]] std::size_t choices(const wire::Region& region) const;
  // A link that is better than `in_use`, and has been down long enough; or null.
  PlaneLink* due_for_retry(const PlaneLink& in_use, Clock::time_point now);

  // The best link that has worked, and may again; or null. In an outage, one that never had the
  // chance will do.
  PlaneLink* worth_redialling(const wire::Region& region, bool is_outage);
  // Since it last delivered.
  [[nodiscard]] bool has_redialled() const { return has_redialled_; }
  // Returns how often the rank has been there and yet not served, since it last delivered.
  int count_redial(bool was_refused) {
    has_redialled_ = true;
    return refusals_ += was_refused ? 1 : 0;
  }
  // The link has delivered more than a probe.
  void note_delivery() {
    has_redialled_ = false;
    refusals_ = 0;
  }

  void count(std::uint64_t bytes) { route_.bytes += bytes; }
  // Bytes have come from disk. Until a plane is used, that is the route.
  void note_disk(std::string_view detail) {
    if (in_use_ != nullptr) return;
    route_.plane = "disk";
    route_.detail = detail;
  }
  void count_read_ahead(std::uint64_t bytes) { route_.bytes_read_ahead += bytes; }
  // On the transfer engine's clock.
  [[nodiscard]] Seconds last_progress() const { return last_progress_; }
  void note_progress(PlaneLink& link, Seconds now);
  // The link has delivered a region. If that is a change of plane after a failure, a warning says
  // so.
  void confirm(const wire::Region& region, const PlaneLink& link);
  // A rail of the link has delivered. If another has failed, a warning says so.
  void confirm_rail(PlaneLink& link) const;
  // No link is left. Returns the error that says why.
  Error give_up(const wire::Region& region);

 private:
  const wire::Rank& writer_;
  const Log& log_;
  std::vector<PlaneLink> links_;
  const PlaneLink* in_use_ = nullptr;
  Route route_;
  Seconds last_progress_{};
  bool has_redialled_ = false;
  int refusals_ = 0;
};

}  // namespace sluice::stream
