// The writer's side of the protocol. It turns messages and steps into the ledger's events, and the
// ledger's decisions into messages. It has no socket, thread or lock.
#pragma once

#include "control/protocol/catalog.hpp"
#include "control/protocol/job_info.hpp"
#include "control/protocol/session.hpp"
#include "control/queue/ledger.hpp"
#include "runtime/wait.hpp"

namespace sluice::control {

struct StepDescription {
  StepNumber number = 0;
  std::uint64_t largest_share = 0;  // of bytes, on one rank
  std::uint64_t total_bytes = 0;
  RecordPtr layout;
  RecordPtr placement;
  RecordPtr attributes;
  std::span<const wire::ValueRun> value_runs;
  ByteView values;
  ByteView stored{};  // a wire::Stored, if it is on disk and has no placement
};

// A step that some reader has yet to finish.
struct UnfinishedStep {
  StepNumber number;
  bool is_unread;
  // These are only there if it is in memory.
  std::uint64_t total_bytes = 0;
  RecordPtr layout{};
  RecordPtr attributes{};
  std::vector<wire::ValueRun> value_runs{};
  Bytes values{};

  [[nodiscard]] StepDescription description() const {
    return {number, 0, total_bytes, layout, nullptr, attributes, value_runs, values};
  }
};

// What every reader is told on arrival.
struct Introduction {
  JobInfo job;
  RecordPtr roster;
  Key plane_secret;
  std::uint32_t writer_ranks = 0;  // if they are not the roster's
  std::string run{};
};

class WriterProtocol final : public SessionHandler {
 public:
  WriterProtocol(const QueuePolicy& policy, Introduction introduction, Catalog& catalog,
                 SessionSender& sender, const Log& log);

  void received(SessionId session, ByteView message) override;
  void lost(SessionId session, std::string_view cause) override;

  void publish(const StepDescription& step, Admission admission = Admission::queue);
  void drop(const StepDescription& step);
  void set_state(wire::State state);
  // No more steps will come. Readers get these attributes with the end, unless they are null.
  void close(RecordPtr attributes = nullptr);
  // Ends the stream. Readers that still hold steps get an error.
  void finish();
  // Ends it with an error for everyone.
  void abandon(std::string_view cause);

  // Swaps in the steps that were freed since the last call.
  void take_freed(std::vector<wire::Freed>& freed);

  [[nodiscard]] std::vector<UnfinishedStep> unfinished_steps() const;
  [[nodiscard]] const std::vector<wire::Freed>& freed() const { return freed_; }
  // Of all ranks.
  [[nodiscard]] std::uint64_t bytes_in_memory() const { return bytes_in_memory_; }
  [[nodiscard]] const Ledger& ledger() const { return ledger_; }
  [[nodiscard]] const std::map<ReaderId, SessionId>& reader_sessions() const { return sessions_; }
  [[nodiscard]] std::uint64_t readers_joined() const { return last_reader_; }
  [[nodiscard]] wire::Counts counts() const { return counts_for(ledger_.totals().skipped); }
  // "reader 1 (analysis, pid 7 on node2), which holds 2 steps", and so on.
  [[nodiscard]] std::string describe_holders() const;

 private:
  struct Peer {
    JobInfo job;
    bool observer = false;
    std::uint64_t command = 0;
    std::optional<ReaderId> reader{};  // once it has joined
    std::uint64_t request = 0;
    Seconds blocked_writer{};
    SentRecords sent{};
  };
  struct Published {
    RecordPtr layout;
    RecordPtr placement;
    RecordPtr attributes;
    std::pmr::vector<wire::ValueRun> value_runs;
    std::pmr::vector<std::byte> values;
    std::uint64_t total_bytes;
    Bytes stored;
  };

  void greet(SessionId session, const wire::Hello& hello);
  [[nodiscard]] bool has_already_read(const Peer& newcomer) const;
  void join(SessionId session, Peer& peer, const wire::Join& join);
  void serve_reader(SessionId session, Peer& peer, const wire::Message& message);
  void end_session(SessionId session, bool cleanly);
  void carry_out(const Decisions& decisions);
  void forget_dead_records();
  void announce(ReaderId reader, StepNumber step);
  void report_status(SessionId session, Peer& peer, bool with_contents, bool with_roster);
  void send_missing_records(SessionId session, Peer& peer,
                            std::initializer_list<const Record*> records);
  void send_end(SessionId session, std::uint64_t skipped);
  void send_failure(SessionId session, ErrorCode code, std::string_view text);
  template <class Table>
  void send(SessionId session, wire::Offset<Table> body);
  void remember(const StepDescription& step);
  void account_for_blocking();
  [[nodiscard]] wire::Counts counts_for(std::uint64_t skipped) const;

  Introduction introduction_;
  Catalog& catalog_;
  SessionSender& sender_;
  const Log& log_;
  Ledger ledger_;
  std::map<SessionId, Peer> peers_;
  std::map<ReaderId, SessionId> sessions_;
  ReaderId last_reader_ = 0;
  std::vector<Peer> finished_;  // readers that have left, having read to the end
  std::pmr::unsynchronized_pool_resource memory_{{.largest_required_pool_block = MiB}};
  std::pmr::map<StepNumber, Published> steps_{&memory_};
  std::vector<wire::Freed> freed_;
  std::uint64_t bytes_in_memory_ = 0;
  std::vector<RecordId> dead_records_;
  wire::Builder builder_;

  // For observers.
  wire::State state_ = wire::State::waiting_for_readers;
  Clock::time_point opened_ = Clock::now();
  Clock::time_point accounted_until_;
  Seconds blocked_{};
  std::uint64_t bytes_queued_ = 0;
  std::optional<StepNumber> latest_step_;
  RecordPtr latest_layout_;
  RecordPtr latest_attributes_;
};

}  // namespace sluice::control
