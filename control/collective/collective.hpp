// The one collective that the library is built on: all ranks report, rank 0 decides, all learn.
#pragma once

#include <functional>
#include <sluice/cohort.hpp>
#include <sluice/error.hpp>

#include "control/collective/call.hpp"
#include "control/collective/reports.hpp"
#include "control/collective/warning_relay.hpp"
#include "runtime/wait.hpp"

namespace sluice::control {

class RankWatch;
struct WatchOptions;

class Collective {
 public:
  using Reports = control::Reports;

  struct RemoveHandler {
    void operator()(Collective* collective) const;
  };
  using LossHandler = std::unique_ptr<Collective, RemoveHandler>;

  Collective(std::shared_ptr<Cohort> cohort, const Log& log);
  Collective(const Collective&) = delete;
  Collective& operator=(const Collective&) = delete;
  ~Collective();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  // Every rank runs `report`. Rank 0 then runs `decide` on the reports, in rank order, and every
  // rank gets its result, valid until the next exchange. If either throws, every rank throws the
  // same error. Bytes that are aligned to 8 stay so.
  ByteView exchange(Call call, FunctionRef<ByteView()> report,
                    FunctionRef<ByteView(Reports)> decide);

  // Collective. From here on, an exchange throws `cohort` if a rank has died, frozen or left.
  void watch_ranks(const WatchOptions& options);
  // While the result lives, such a loss calls `handler` on rank 0, so that the other job is freed
  // even while this rank computes. It runs once, on another thread and never during an exchange,
  // and every later exchange throws before it calls back. The handler must not throw.
  [[nodiscard]] LossHandler on_loss(std::function<void(const Error&)> handler);
  // As Log::relay_warnings takes it.
  bool relay_warning(std::string_view text) { return size_ > 1 && warnings_.take(text); }
  // This rank makes no more exchanges. It does not wait for the others.
  void leave();

 private:
  struct Header;
  enum class Next : std::uint8_t;
  // What an operation in flight may touch.
  struct Buffers {
    Bytes outgoing;
    std::vector<std::uint64_t> operand;
    std::vector<std::uint64_t> conjunction;
    Bytes slots;
    Bytes oversized;
    std::vector<std::span<std::byte>> overflow;
    Bytes reply;
    Buffers* earlier_orphan = nullptr;
  };

  void converse(FunctionRef<ByteView()> report, FunctionRef<ByteView(Reports)> decide);
  void check_ranks();
  void frame(Bytes& out, Call call, FunctionRef<ByteView()> produce);
  bool compare(std::size_t offset, std::size_t length);
  Next judge_comparison(std::size_t offset);
  void gather();
  void make_room_for_overflow();
  Header answer(Next next, FunctionRef<ByteView(Reports)> decide);
  void take_out_warnings();
  void check_reports();
  Header broadcast();
  std::size_t slot_for_next_time();
  void complete(FunctionRef<void()> start, std::size_t messages_at_root, std::size_t bytes = 0);

  std::shared_ptr<Cohort> cohort_;
  const Log& log_;
  int rank_;
  int size_;
  std::uint32_t stream_;  // its number among those that share the cohort
  Call call_;
  bool ready_ = false;
  bool have_met_ = false;
  bool in_flight_ = false;
  std::unique_ptr<Buffers> buffers_ = std::make_unique<Buffers>();
  Bytes common_;                   // what all ranks but 0 have reported
  std::vector<ByteView> reports_;  // as Reports takes them
  std::vector<std::size_t> sizes_;
  WarningRelay warnings_{rank_, log_};
  std::unique_ptr<RankWatch> watch_;
};

}  // namespace sluice::control
