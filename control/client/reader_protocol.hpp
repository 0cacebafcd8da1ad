// The reader's side of the protocol, on its rank 0: it joins, and gets and releases steps.
#pragma once

#include <list>

#include "control/client/step_source.hpp"
#include "control/link/client_link.hpp"

namespace sluice::control {

class ReaderProtocol final : public StepSource {
 public:
  ReaderProtocol(const ClientOptions& options, int ranks, const Log& log);

  ByteView introduction() override { return take_batch(); }
  void join(bool latest_only) override;
  ByteView next(Deadline deadline) override;
  ByteView next_if_waiting() override;
  bool has_next() override;
  bool is_quiet() override { return link_.is_quiet(); }
  void look() override { link_.poll(/*thoroughly=*/true); }
  [[nodiscard]] bool pulls() const override { return pulls_; }
  void release(std::uint64_t step) override;
  void check() override;
  void leave() override { link_.say_goodbye(); }

 private:
  void receive(const wire::Message& message, ByteView bytes);
  void complete_batch();
  ByteView take_batch();
  void request();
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
