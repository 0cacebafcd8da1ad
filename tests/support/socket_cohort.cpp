#include "tests/support/socket_cohort.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <thread>

namespace sluice::test {
namespace {

// Moves what the socket takes at once, and drops that from `rest`. As under MPI, a transfer with a
// rank that is gone just never ends.
template <class Byte>
void advance(int link, std::span<Byte>& rest) {
  if (rest.empty()) return;
  ssize_t moved = 0;
  if constexpr (std::is_const_v<Byte>)
    moved = send(link, rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  else
    moved = recv(link, rest.data(), rest.size(), MSG_DONTWAIT);
  if (moved > 0) rest = rest.subspan(static_cast<std::size_t>(moved));
}

class SocketCohort final : public Cohort {
 public:
  SocketCohort(int rank, int size, std::vector<int> links)
      : rank_(rank), size_(size), links_(std::move(links)), transfers_(links_.size()) {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  void start_broadcast(std::span<std::byte> data) override {
    start();
    if (rank_ != 0) transfers_[0].incoming = data;
    if (rank_ == 0) std::ranges::fill(transfers_, Transfer{.outgoing = data});
  }

  void start_gather(std::span<const std::byte> mine, std::span<std::byte> all) override {
    require(mine.size() <= 4096, "gathers at most 4 KiB a rank");
    require(all.size() == (rank_ == 0 ? mine.size() * size_ : 0), "gathers into exact room");
    std::vector<std::span<std::byte>> parts;
    for (int source = 0; rank_ == 0 && source < size_; ++source)
      parts.push_back(all.subspan(source * mine.size(), mine.size()));
    if (rank_ == 0) std::ranges::copy(mine, all.begin());
    start_gather_uneven(mine, parts);
  }

  void start_gather_uneven(std::span<const std::byte> mine,
                           std::span<const std::span<std::byte>> parts) override {
    start();
    require(std::ssize(parts) == (rank_ == 0 ? size_ : 0), "gives the root a part for each rank");
    if (rank_ != 0) transfers_[0].outgoing = mine;
    for (std::size_t source = 1; source < parts.size(); ++source)
      transfers_[source - 1].incoming = parts[source];
  }

  bool test() override {
    require(std::this_thread::get_id() == caller_, "calls its cohort from the caller's thread");
    for (std::size_t i = 0; i < links_.size(); ++i) {
      advance(links_[i], transfers_[i].outgoing);
      advance(links_[i], transfers_[i].incoming);
    }
    return idle();
  }

 private:
  struct Transfer {
    std::span<const std::byte> outgoing;
    std::span<std::byte> incoming;
  };

  static void require(bool kept, const char* promise) {
    if (!kept) throw std::logic_error(std::string("broken promise: Sluice ") + promise);
  }

  [[nodiscard]] bool idle() const {
    return std::ranges::all_of(
        transfers_, [](const Transfer& t) { return t.outgoing.empty() && t.incoming.empty(); });
  }

  void start() const {
    require(size_ > 1, "starts no operation with one rank");
    require(idle(), "starts one operation at a time");
  }

  int rank_;
  int size_;
  std::vector<int> links_;
  std::vector<Transfer> transfers_;  // one a link
  std::thread::id caller_ = std::this_thread::get_id();
};

}  // namespace

std::shared_ptr<Cohort> socket_cohort(int rank, int size, std::vector<int> links) {
  return std::make_shared<SocketCohort>(rank, size, std::move(links));
}

}  // namespace sluice::test
