// What goes wrong on one rank mostly does on thousands. So the other ranks' warnings ride with
// their next reports, and rank 0 says each kind once. Warnings are of a kind if only their numbers
// differ.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "base/bytes.hpp"
#include "runtime/wait.hpp"

namespace sluice::control {

class WarningRelay {
 public:
  WarningRelay(int rank, const Log& log) : rank_(rank), log_(log) {}
  WarningRelay(const WarningRelay&) = delete;
  WarningRelay& operator=(const WarningRelay&) = delete;
  ~WarningRelay() { stop(); }

  // For any thread. False if this rank must write the warning itself.
  bool take(std::string_view warning);
  // Writes what has not been delivered, and takes no more.
  void stop() noexcept;

  // Appends the waiting warnings, which are under 64 KiB, and gives their size.
  std::size_t append_to(Bytes& report);
  // Rank 0 has those.
  void delivered();

  // On rank 0: `ranks` ranks, from `first` on, have appended these bytes.
  void receive(ByteView warnings, std::size_t first, std::size_t ranks);
  void say_received();

 private:
  struct Chorus {
    std::string text;
    std::size_t first_rank = 0;
    std::size_t ranks = 0;
  };

  bool is_news(const std::string& kind);

  int rank_;
  const Log& log_;
  std::map<std::string, Chorus> received_;  // by kind

  std::mutex mutex_;
  std::vector<std::string> waiting_;
  std::size_t appended_ = 0;  // of those
  bool stopped_ = false;
  std::map<std::string, Clock::time_point> said_;  // by kind
};

}  // namespace sluice::control
