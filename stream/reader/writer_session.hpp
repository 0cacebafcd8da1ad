// A reader rank's connection to one run of a writer: its control link, records, routes and reads.
#pragma once

#include <mutex>

#include "control/client/reader_protocol.hpp"
#include "stream/context.hpp"
#include "stream/reader/step_decoder.hpp"
#include "stream/transfer/background_progress.hpp"

namespace sluice::stream {

// Steps must be cleared before their session goes.
class WriterSession {
 public:
  // Collective. Finds the writer, and joins it.
  static std::unique_ptr<WriterSession> open(StreamContext& context);

  // `introduction` is the batch that ends with the writer's Welcome.
  WriterSession(ByteView introduction, const StreamContext& context);

  // On rank 0, until the session has hung up.
  control::ReaderProtocol& protocol() { return *protocol_; }
  // Dropping the link tells the writer to pass this reader's steps on. Views stay valid.
  void hang_up();

  // Whatever touches the steps' regions, or anything below, needs a turn.
  [[nodiscard]] BackgroundProgress::Turn take_turn() {
    return BackgroundProgress::Turn(background_);
  }
  StepDecoder& decoder() { return decoder_; }
  Router& router() { return router_; }
  TransferEngine& engine() { return engine_; }
  void wait(TransferEngine::Ticket ticket);
  // Only rank 0 calls `before_sleeping`. It may submit more reads.
  void wait(TransferEngine::Ticket ticket,
            FunctionRef<void(control::ReaderProtocol&)> before_sleeping);
  // Posts the reads that were submitted, and sees to them while the program is away.
  void progress_in_background();

 private:
  struct Welcome;
  WriterSession(Welcome welcome, const StreamContext& context);

  std::mutex hang_up_mutex_;  // Outside an exchange, the loss of a rank may hang up at any time.
  std::unique_ptr<control::ReaderProtocol> protocol_;
  Router router_;
  StepDecoder decoder_;
  TransferEngine engine_;
  BackgroundProgress background_{engine_};
  control::Collective::LossHandler on_loss_;
};

// How a reader or an observer finds its writer.
control::ClientOptions client_options(const StreamContext& context);

}  // namespace sluice::stream
