#pragma once

// Where a reader's rank 0 gets its steps: a live writer, or a recording.
#include "base/bytes.hpp"
#include "runtime/wait.hpp"

namespace sluice::control {

// A batch is valid until the next is asked for.
class StepSource {
 public:
  virtual ~StepSource() = default;

  // The batch that ends with the Welcome.
  virtual ByteView introduction() = 0;
  virtual void join(bool latest_only) = 0;
  // The batch that ends with the next Announce, or with the End. Empty at the deadline.
  virtual ByteView next(Deadline deadline) = 0;
  // The same if it has arrived, and steps come unasked. Otherwise empty.
  virtual ByteView next_if_waiting() = 0;
  // Whether `next` would return or throw at once. If a step must be asked for, it asks.
  virtual bool has_next() = 0;
  // Whether the writer has missed its last few beats.
  virtual bool is_quiet() = 0;
  // Takes in what has arrived, without delay.
  virtual void look() = 0;
  [[nodiscard]] virtual bool pulls() const = 0;
  virtual void release(std::uint64_t step) = 0;
  // Throws if the writer is known to be gone. It is cheap enough to call in a loop.
  virtual void check() = 0;
  virtual void leave() = 0;
};

}  // namespace sluice::control
