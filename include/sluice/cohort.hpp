#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <sluice/export.hpp>
#include <span>

namespace sluice {
namespace detail {

// What the streams that share a cohort must have in common. It is the library's own.
struct CohortState {
  std::size_t slot_size = 64;
  std::uint32_t streams_opened = 0;
  bool expects_alike = false;
  bool in_flight = false;
};

}  // namespace detail

// The processes of one job that open a stream together. sluice/mpi.hpp makes one from an MPI
// communicator; other runtimes can implement it. A null cohort is a lone process.
//
// Rank 0 is the root of every operation. Sluice starts one operation at a time, from the thread
// that called it, and then calls test until that returns true. With one rank it starts none.
// Failures are exceptions. Functions added later will have defaults.
class SLUICE_API Cohort {
 public:
  Cohort() = default;
  Cohort(const Cohort&) = delete;
  Cohort& operator=(const Cohort&) = delete;
  // Waits for no other rank.
  virtual ~Cohort() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;

  // `data` has the same size on every rank.
  virtual void start_broadcast(std::span<std::byte> data) = 0;

  // `mine` has the same size on every rank, at most 4 KiB. On the root, `all` takes them in rank
  // order; elsewhere it is empty.
  virtual void start_gather(std::span<const std::byte> mine, std::span<std::byte> all) = 0;

  // `mine` has any size, mostly 0. On the root, parts[r] has the size of rank r's, and takes it;
  // the root itself sends nothing. Elsewhere `parts` is empty.
  virtual void start_gather_uneven(std::span<const std::byte> mine,
                                   std::span<const std::span<std::byte>> parts) = 0;

  // Optional, and worth having beyond some dozens of ranks: where they all have the same to say, it
  // takes the place of the gathers. `mine` has the same size on every rank, at most 32 MiB. On the
  // root, `result` takes the bitwise AND of all ranks'; elsewhere it is empty. A cohort that cannot
  // do this starts nothing and returns false, on every rank.
  virtual bool start_bitwise_and(std::span<const std::uint64_t> /*mine*/,
                                 std::span<std::uint64_t> /*result*/) {
    return false;
  }

  // Makes progress without blocking. True when nothing is pending. Sluice also waits for this
  // before its first operation, so a cohort may set itself up without blocking. It need not take in
  // more than one message a call.
  virtual bool test() = 0;

 private:
  friend detail::CohortState& state_of(Cohort& cohort) { return cohort.state_; }
  detail::CohortState state_;
};

namespace detail {

// Until test returns true. It sleeps, logs and can be interrupted, like any wait of the library's.
SLUICE_API void await_set_up(Cohort& cohort);

}  // namespace detail
}  // namespace sluice
