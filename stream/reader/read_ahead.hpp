// Fetches what a rank is likely to ask for before it does. The guesses are planned against each
// step's own layout, and land in memory of Sluice's, so a wrong one costs only its transfer.
#pragma once

#include "stream/plan/forecast.hpp"
#include "stream/reader/landing_buffer.hpp"
#include "stream/reader/read_ahead_policy.hpp"
#include "stream/reader/step_queue.hpp"
#include "stream/reader/writer_session.hpp"

namespace sluice::stream {

// The engine must be stopped before this goes.
class ReadAhead {
 public:
  ReadAhead(WriterSession& session, const StepQueue& steps, const StreamContext& context);

  // Whether what is read ahead includes this writer rank's bytes.
  bool covers(int writer_rank) { return covers_local_ || !session_.is_local(writer_rank); }

  void begin_step();
  // Notes a request of the step in hand. If that was foreseen, this is where its elements will lie,
  // densely, once `ticket` is done.
  const std::byte* claim(const GetRequest& request, const VariableLayout& variable);
  [[nodiscard]] TransferEngine::Ticket ticket() const { return landings_.front().ticket; }
  // For the policy.
  void note_wait() { ++waits_; }
  ReadAheadPolicy::Outcome& outcome() { return outcome_; }
  // Before the step is released: no read of it is pending afterwards.
  void finish_step();
  void end_step();
  // Starts on the steps that have been announced.
  void look_ahead();

 private:
  // What has been asked for of one step.
  struct Landing {
    struct Entry {
      std::uint64_t habit;
      std::uint64_t offset;
      std::uint64_t bytes;
      std::shared_ptr<const Plan> plan;  // whose axes the engine borrows
      bool is_used;
    };
    std::vector<Entry> entries;  // by habit
    LandingBuffer buffer;
    TransferEngine::Ticket ticket = 0;
  };

  bool land(const Step& step, bool is_urgent);
  std::uint64_t choose_entries(Landing& landing, const Step& step, std::uint64_t room);
  bool allocate(Landing& landing, std::uint64_t bytes, std::uint64_t room);
  void skip();

  WriterSession& session_;
  const StepQueue& steps_;
  bool covers_local_;
  std::uint64_t memory_limit_;
  Forecast forecast_;
  ReadAheadPolicy policy_;
  ReadAheadPolicy::Outcome outcome_;
  // One for each step from the one in hand on, or from the next between steps, as far as they go.
  std::list<Landing> landings_;
  std::list<Landing> spare_;
  std::uint64_t landing_bytes_ = 0;  // of the buffers in landings_
  std::uint64_t last_size_ = 0;
  bool is_in_step_ = false;
  std::size_t waits_ = 0;
};

}  // namespace sluice::stream
