// The paths of one plane to one writer rank, over which large reads are striped. Each read goes to
// the rail that would finish it first. A rail that fails costs its link nothing: its reads go to
// the others, and after the last, to the link's own peer.
#pragma once

#include <vector>

#include "base/bytes.hpp"
#include "stream/transport/link_health.hpp"
#include "stream/transport/planes.hpp"

namespace sluice::stream {

// Times are on the transfer engine's clock.
class Rail {
 public:
  void read_posted(std::uint64_t bytes, Seconds now);
  void read_ended(std::uint64_t bytes);
  void delivered(std::uint64_t bytes, Seconds now);

  [[nodiscard]] std::size_t in_flight() const { return in_flight_; }
  // Since it last showed life, or was given work.
  [[nodiscard]] Seconds silence(Seconds now) const { return now - last_sign_; }

  host::Plane::Peer peer;
  LinkHealth health;

 private:
  friend class Rails;

  // In bytes a second, or 0 if it has not been measured lately.
  [[nodiscard]] double rate(Seconds now) const;

  std::size_t in_flight_ = 0;
  std::uint64_t bytes_in_flight_ = 0;
  std::uint64_t received_ = 0;
  Seconds last_sign_{};
  Seconds timed_since_{};
  // Sums in which older reads count for less.
  double recent_bytes_ = 0;
  Seconds recent_time_{};
};

class Rails {
 public:
  // Reads are cut this short, so that the rails end together.
  static constexpr std::uint64_t stripe = MiB;

  explicit Rails(ConfiguredPlane& plane) : plane_(&plane) {}

  // The plane is asked once.
  std::vector<Rail>& all(ByteView address);
  std::span<Rail> known() { return rails_; }
  [[nodiscard]] std::span<const Rail> known() const { return rails_; }
  [[nodiscard]] std::size_t up() const;
  // From when two are up, until none is.
  [[nodiscard]] bool are_in_use() const { return were_two_up_ && up() > 0; }

  void connect(Rail& rail, ByteView address);
  void probe_passed(Rail& rail, Clock::time_point now);
  // While they are in use. Null if none should take more now.
  Rail* choose(std::uint64_t bytes, Seconds now);
  // Whether bytes have arrived on it since the last call.
  bool has_received(Rail& rail, Seconds now);

  // Its pending reads will complete soon.
  void fail(Rail& rail, Clock::time_point now, Seconds silence);
  void hang_up();

  // Why a rail that was up has failed, until another shows that the fault was that rail's alone.
  std::string untold_failure;

 private:
  void disconnect(Rail& rail);

  ConfiguredPlane* plane_;
  std::vector<Rail> rails_;
  bool are_counted_ = false;
  bool were_two_up_ = false;
};

}  // namespace sluice::stream
