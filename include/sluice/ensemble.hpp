#pragma once

// One reader for many streams, which come and go.
#include <chrono>
#include <sluice/error.hpp>
#include <sluice/reader.hpp>

namespace sluice {

struct EnsembleEvent {
  enum class Kind {
    step,    // the reader has a step in hand
    ended,   // the writer has closed; the reader has its last attributes
    failed,  // the writer has died, or its contact file leads nowhere
  };

  Kind kind = Kind::step;
  std::string name;  // of the stream
  // Until the next event. Get from it as usual, but leave begin_step and close to the ensemble.
  std::shared_ptr<Reader> reader;
  std::optional<Error> error;  // of a failure, which has no reader
};

// It belongs to one process, and one thread at a time may use it. Several processes share an
// ensemble's steps if its writers set StepDistributionMode=OnDemand.
class SLUICE_API Ensemble {
 public:
  // Joins each stream whose name matches, as in a shell, now or later. The options are a reader's.
  explicit Ensemble(std::string_view pattern, const Options& options = {});
  Ensemble(Ensemble&&) noexcept;
  Ensemble& operator=(Ensemble&&) noexcept;
  // Waits for nobody. Without close, the writers take this reader for dead.
  ~Ensemble();

  // Ends the step in hand, and waits for the next event. Members that have a step take turns. If a
  // writer dies before the queued gets are complete, that is the next event.
  EnsembleEvent next();
  // Empty after `timeout`.
  std::optional<EnsembleEvent> next(std::chrono::duration<double> timeout);

  // The streams that it has joined, and that have not ended or failed.
  [[nodiscard]] std::size_t members() const;

  // Ends the step in hand, and leaves every stream. A second call does nothing.
  void close();

 private:
  class Impl;
  [[nodiscard]] Impl& impl() const;

  std::unique_ptr<Impl> impl_;
};

}  // namespace sluice
