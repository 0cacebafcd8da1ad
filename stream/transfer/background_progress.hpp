// Keeps a transfer engine going while the program computes. A program that comes back within a
// moment does the work itself, and pays for no wake-up.
#pragma once

#include <atomic>
#include <mutex>

#include "runtime/thread.hpp"
#include "stream/transfer/transfer_engine.hpp"

namespace sluice::stream {

class BackgroundProgress {
 public:
  // While one lives, the program's thread has the engine, the router and the regions to itself.
  class Turn {
   public:
    explicit Turn(BackgroundProgress& owner);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    BackgroundProgress& owner_;
  };

  explicit BackgroundProgress(TransferEngine& engine) : engine_(engine) {}

  // Within a turn. Without this there is no thread.
  void start();

 private:
  void run(const std::stop_token& stop, int stop_fd) noexcept;
  Clock::duration work(std::vector<pollfd>& descriptors);

  TransferEngine& engine_;
  std::mutex mutex_;
  std::atomic<std::uint64_t> turns_ = 0;  // odd during one
  bool is_parked_ = false;
  Descriptor bell_;
  std::optional<BackgroundThread> thread_;
};

}  // namespace sluice::stream
