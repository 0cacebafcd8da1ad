// A cohort over MPI. It is header-only, so one libsluice serves every MPI implementation.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <array>
#include <sluice/cohort.hpp>
#include <sluice/error.hpp>
#include <vector>

namespace sluice {
namespace detail {

inline void check_mpi(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING + 1> text{};
  int length = 0;
  const bool known = MPI_Error_string(status, text.data(), &length) == MPI_SUCCESS;
  throw Error(ErrorCode::cohort, std::string(call) + ": " + (known ? text.data() : "failed"));
}

inline bool mpi_is_running() noexcept {
  int initialized = 0;
  int finalized = 0;
  return MPI_Initialized(&initialized) == MPI_SUCCESS && initialized != 0 &&
         MPI_Finalized(&finalized) == MPI_SUCCESS && finalized == 0;
}

inline void require_mpi() {
  if (!mpi_is_running())
    throw Error(ErrorCode::cohort,
                "MPI is not running: open streams after MPI_Init, and close them before "
                "MPI_Finalize");
}

class MpiCohort final : public Cohort {
 public:
  explicit MpiCohort(MPI_Comm comm) {
    require_mpi();
    if (comm == MPI_COMM_NULL)
      throw Error(ErrorCode::invalid_argument, "mpi_cohort: the communicator is MPI_COMM_NULL");
    check_mpi(MPI_Comm_rank(comm, &rank_), "MPI_Comm_rank");
    check_mpi(MPI_Comm_size(comm, &size_), "MPI_Comm_size");
    // Nonblocking, so that waiting for a late rank sleeps and is logged like any other wait.
    if (size_ > 1) check_mpi(MPI_Comm_idup(comm, comm_.get(), next_request()), "MPI_Comm_idup");
  }

  ~MpiCohort() override {
    if (size_ == 1 || !mpi_is_running()) return;
    // A collective cannot be cancelled, so MPI keeps what an unfinished one uses.
    if (!requests_.empty()) [[maybe_unused]]
      const MPI_Comm* kept = comm_.release();
    else
      MPI_Comm_free(comm_.get());  // A destructor has nobody to tell of a failure.
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  void start_broadcast(std::span<std::byte> data) override {
    require_mpi();
    in_chunks(data, [&](std::byte* first, int count) {
      check_mpi(MPI_Ibcast(first, count, MPI_BYTE, 0, *comm_, next_request()), "MPI_Ibcast");
    });
  }

  void start_gather(std::span<const std::byte> mine, std::span<std::byte> all) override {
    require_mpi();
    const int count = static_cast<int>(mine.size());
    check_mpi(MPI_Igather(mine.data(), count, MPI_BYTE, all.data(), count, MPI_BYTE, 0, *comm_,
                          next_request()),
              "MPI_Igather");
  }

  // Point to point, because MPI_Igatherv's displacements have 32 bits and most parts are empty.
  void start_gather_uneven(std::span<const std::byte> mine,
                           std::span<const std::span<std::byte>> parts) override {
    require_mpi();
    in_chunks(mine, [&](const std::byte* first, int count) {
      check_mpi(MPI_Isend(first, count, MPI_BYTE, 0, 0, *comm_, next_request()), "MPI_Isend");
    });
    for (int source = 1; source < static_cast<int>(parts.size()); ++source)
      in_chunks(parts[static_cast<std::size_t>(source)], [&](std::byte* first, int count) {
        check_mpi(MPI_Irecv(first, count, MPI_BYTE, source, 0, *comm_, next_request()),
                  "MPI_Irecv");
      });
  }

  bool start_bitwise_and(std::span<const std::uint64_t> mine,
                         std::span<std::uint64_t> result) override {
    require_mpi();
    check_mpi(MPI_Ireduce(mine.data(), result.data(), static_cast<int>(mine.size()), MPI_UINT64_T,
                          MPI_BAND, 0, *comm_, next_request()),
              "MPI_Ireduce");
    return true;
  }

  // A few requests at a time, since a call for each message that looked at all would be quadratic.
  bool test() override {
    while (!requests_.empty()) {
      require_mpi();
      const std::span last = std::span(requests_).last(std::min<std::size_t>(requests_.size(), 16));
      int done = 0;
      check_mpi(MPI_Testall(static_cast<int>(last.size()), last.data(), &done, MPI_STATUSES_IGNORE),
                "MPI_Testall");
      if (done == 0) return false;
      requests_.resize(requests_.size() - last.size());
    }
    return true;
  }

 private:
  // MPI's counts have 32 bits.
  template <class Byte, class Start>
  static void in_chunks(std::span<Byte> data, Start start) {
    constexpr std::size_t chunk = std::size_t{1} << 30;
    for (std::size_t done = 0; done < data.size(); done += chunk)
      start(data.data() + done, static_cast<int>(std::min(chunk, data.size() - done)));
  }

  MPI_Request* next_request() { return &requests_.emplace_back(MPI_REQUEST_NULL); }

  int rank_ = 0;
  int size_ = 1;
  std::unique_ptr<MPI_Comm> comm_ = std::make_unique<MPI_Comm>(MPI_COMM_NULL);
  std::vector<MPI_Request> requests_;
};

}  // namespace detail

// Collective over `comm`. The cohort works on a duplicate of it, and calls MPI only from the thread
// that calls Sluice. With one rank it makes no further MPI call, so any thread may use it.
inline std::shared_ptr<Cohort> mpi_cohort(MPI_Comm comm) {
  auto cohort = std::make_shared<detail::MpiCohort>(comm);
  // While the duplicate is unfinished, Open MPI crashes if the program frees `comm`, and hangs if
  // it starts a nonblocking collective there.
  detail::await_set_up(*cohort);
  return cohort;
}

}  // namespace sluice
