// Keeps zero-copy arrays right after their step has ended.
#pragma once

#include <unistd.h>

#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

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
  // `pages` map the same memory as those at `home`, from `lead` bytes before the view to its end.
  Lease(Pages pages, void* home, std::size_t lead)
      : pages_(std::move(pages)), home_(home), lead_(lead) {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  [[nodiscard]] std::span<const std::byte> bytes() const {
    return {pages_.get() + lead_, size() - lead_};
  }

  // Puts a private copy at the same addresses, in one step, so other threads may go on reading.
  // Any thread may call it, and a second call does nothing.
  void detach();

  // A new mapping faults on every page, which takes as long as a copy. So a lease can take over the
  // page tables of its home before its first use, and move them back after its last.
  bool borrow_page_tables();
  void return_page_tables();

 private:
  [[nodiscard]] std::size_t size() const { return pages_.get_deleter().size; }
  // A forked child has no shared mapping of Sluice's, and may have others at those addresses.
  [[nodiscard]] bool maps_shared_memory() const { return !detached_ && getpid() == maker_; }
  // Replaces what is mapped at `place`.
  static void move(Pages& pages, void* place);

  Pages pages_;
  void* home_;
  std::size_t lead_;
  std::mutex mutex_;
  bool detached_ = false;
  pid_t maker_ = getpid();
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
  std::vector<std::shared_ptr<Lease>> borrowers_;
};

}  // namespace sluice::python
