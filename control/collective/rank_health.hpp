// What one rank knows of its job's health, from its neighbours' beats. It is a state machine with
// no socket, clock or lock. Its times are those of a RunClock.
#pragma once

#include "base/function_ref.hpp"
#include "control/collective/rank_directory.hpp"
#include "runtime/wait.hpp"

namespace sluice::control {

class RankHealth {
 public:
  // Sends the beat to the neighbour's address number `sent_to`.
  using Sender = FunctionRef<void(const Neighbour&, const Beat&)>;

  RankHealth(std::uint32_t rank, std::vector<Neighbour> neighbours, Seconds timeout);

  void entered_exchange(std::uint64_t exchanges, Call::Kind call);
  void finished_exchange();
  void heard(const Beat& beat, Seconds now);
  // Judges the neighbours' silence, and sends the beats that are due.
  void advance(Seconds now, Sender send);
  // Sends the last beats. They tell of an earlier absence if there is one, and else of this rank's.
  void leave(std::uint64_t exchanges, const HostName& host, Sender send);

  // How soon `advance` is due again.
  [[nodiscard]] Seconds tick() const;
  [[nodiscard]] const Absence& absence() const { return absence_; }
  // Whether the absence has lasted the timeout.
  [[nodiscard]] bool absence_is_old() const;

  // Among this rank and those below it.
  [[nodiscard]] Progress slowest() const;
  [[nodiscard]] Progress fastest() const;
  [[nodiscard]] Gap gap() const;

 private:
  struct Peer {
    Neighbour neighbour;
    // Empty if beats are not known to get through. A firewall may be why, so it is not judged.
    std::optional<Beat> last;
    std::uint64_t sequence = 0;
    Seconds heard{};
    Seconds due{};
  };

  void learn(const Absence& absence);
  void beat(Peer& peer, Sender send);
  [[nodiscard]] bool is_overdue(const Peer& peer) const;
  [[nodiscard]] bool is_heard_child(const Peer& peer) const;

  std::vector<Peer> peers_;
  Seconds timeout_;
  Seconds interval_;
  Seconds now_{};
  Progress own_;
  Seconds entered_at_{};
  Seconds entered_previous_at_{};
  std::uint64_t sequence_ = 0;
  Absence absence_;
  Seconds absent_since_{};
};

}  // namespace sluice::control
