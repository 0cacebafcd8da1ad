// A reader rank's connection to one run of a writer, or to a recording: its control link, records,
// routes and reads.
#pragma once

#include <mutex>

#include "control/link/client_link.hpp"
#include "stream/reader/disk_reader.hpp"
#include "stream/reader/recording_source.hpp"
#include "stream/reader/step_decoder.hpp"
#include "stream/transfer/background_progress.hpp"

namespace sluice::stream {

// Steps must be cleared before their session goes.
class WriterSession {
 public:
  // How to find the writer, where the settings do not say it all.
  struct Approach {
    std::optional<Seconds> timeout{};
    // For a member of an ensemble, as ClientOptions takes them.
    std::optional<control::Contact> sole_writer{};
    std::function<void()> on_news{};
  };

  // Collective. Finds the writer, and joins it.
  static std::unique_ptr<WriterSession> open(StreamContext& context, const Approach& approach);

  // `introduction` is the batch that ends with the writer's Welcome.
  WriterSession(ByteView introduction, const StreamContext& context, bool is_member);

  [[nodiscard]] const std::string& run() const { return run_; }
  // Those that have put the blocks.
  [[nodiscard]] std::size_t writer_ranks() const { return writer_ranks_; }
  bool is_local(int writer_rank) {
    return router_.is_local(server_of(writer_rank, writer_ranks_, router_.writer_ranks()));
  }
  // An ensemble's members would take a thread each for it.
  bool is_worth_reading_ahead() {
    return !is_member_ && !recorded_steps_ && !router_.all_are_local();
  }
  // Empty for a live stream.
  [[nodiscard]] const std::optional<std::vector<std::uint64_t>>& recorded_steps() const {
    return recorded_steps_;
  }
  // On rank 0 of a recording's reader.
  void seek(std::uint64_t step) { dynamic_cast<RecordingSource&>(*protocol_).seek(step); }

  // On rank 0, until the session has hung up.
  control::StepSource& protocol() { return *protocol_; }
  // Dropping the link tells the writer to pass this reader's steps on. Views stay valid.
  void hang_up();

  // Whatever touches the steps' regions, or anything below, needs a turn.
  [[nodiscard]] BackgroundProgress::Turn take_turn() {
    return BackgroundProgress::Turn(background_);
  }
  StepDecoder& decoder() { return decoder_; }
  Router& router() { return router_; }
  DiskReader& disk() { return disk_; }
  TransferEngine& engine() { return engine_; }
  void wait(TransferEngine::Ticket ticket);
  // Only rank 0 calls `before_sleeping`. It may submit more reads.
  void wait(TransferEngine::Ticket ticket, FunctionRef<void(control::StepSource&)> before_sleeping);
  // Posts the reads that were submitted, and sees to them while the program is away.
  void progress_in_background();

 private:
  struct Welcome;
  WriterSession(Welcome welcome, const StreamContext& context, bool is_member);

  std::mutex hang_up_mutex_;  // Outside an exchange, the loss of a rank may hang up at any time.
  std::unique_ptr<control::StepSource> protocol_;
  std::string run_;
  std::size_t writer_ranks_;
  std::optional<std::vector<std::uint64_t>> recorded_steps_;
  bool is_member_;
  Router router_;
  DiskReader disk_;
  StepDecoder decoder_;
  TransferEngine engine_;
  BackgroundProgress background_{engine_};
  control::Collective::LossHandler on_loss_;
};

// How a reader or an observer finds its writer.
control::ClientOptions client_options(const StreamContext& context);

}  // namespace sluice::stream
