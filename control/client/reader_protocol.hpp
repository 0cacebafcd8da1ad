// The reader's side of the protocol, on its rank 0: it joins, and gets and releases steps.
#pragma once

#include <list>

#include "control/link/client_link.hpp"

namespace sluice::control {

class ReaderProtocol {
 public:
  ReaderProtocol(const ClientOptions& options, int ranks, const Log& log);

  // The batch that ends with the Welcome. A batch is valid until the next is asked for.
  ByteView introduction() { return take_batch(); }
  void join(bool latest_only);
  // The batch that ends with the next Announce, or with the End. Empty at the deadline.
  ByteView next(Deadline deadline);
  // The same if it has arrived, and the writer sends steps unasked. Otherwise empty.
  ByteView next_if_waiting();
  // Takes in what has arrived, without delay.
  void look() { link_.poll(/*thoroughly=*/true); }
  [[nodiscard]] bool pulls() const { return pulls_; }
  void release(std::uint64_t step);
  // Throws if the writer is known to be gone. It is cheap enough to call in a loop.
  void check();
  void leave() { link_.say_goodbye(); }

 private:
  void receive(const wire::Message& message, ByteView bytes);
  void complete_batch();
  ByteView take_batch();
  void withdraw();

  // Batches go round these, so that a steady step allocates nothing.
  std::list<Bytes> filling_{1};
  std::list<Bytes> complete_;
  std::list<Bytes> taken_;
  std::list<Bytes> spare_;
  bool joined_ = false;
  bool ended_ = false;
  bool pulls_ = false;
  bool latest_only_ = false;
  std::uint64_t request_ = 0;
  enum class Request { none, sent, heard } request_state_ = Request::none;
  ClientLink link_;
};

}  // namespace sluice::control
