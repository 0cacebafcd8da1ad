// Keeps zero-copy arrays right after their step has ended.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>

namespace sluice::python {

struct Unmap {
  std::size_t size = 0;
  void operator()(std::byte* pages) const noexcept;
};
using Pages = std::unique_ptr<std::byte, Unmap>;

// A second mapping of some shared memory. NumPy cannot move or revoke an array's memory, so each
// view gets addresses of its own, and what lies behind them can be swapped.
class Lease {
 public:
  Lease(Pages pages, std::span<const std::byte> bytes) : pages_(std::move(pages)), bytes_(bytes) {}

  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }

  // Puts a private copy at the same addresses, in one step, so other threads may go on reading.
  // Any thread may call it, and a second call does nothing.
  void detach();

 private:
  Pages pages_;
  std::span<const std::byte> bytes_;
  std::mutex mutex_;
  bool detached_ = false;
};

// The leases on the step in hand.
class Leases {
 public:
  Leases() = default;
  Leases(const Leases&) = delete;
  Leases& operator=(const Leases&) = delete;
  ~Leases();

  // Null if `bytes` are not shared memory. Views of one block share a lease.
  std::shared_ptr<Lease> grant(std::span<const std::byte> bytes);

  // Detaches those still in use. It must succeed before the writer gets the step back.
  void recall();

 private:
  std::unordered_map<const std::byte*, std::weak_ptr<Lease>> granted_;
};

}  // namespace sluice::python
