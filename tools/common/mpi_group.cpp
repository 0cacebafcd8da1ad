// The command's only use of MPI.
#include <chrono>
#include <climits>
#include <sluice/mpi.hpp>
#include <thread>

#include "tools/common/interruption.hpp"
#include "tools/common/process_group.hpp"

namespace sluice::tools {
namespace {

using detail::check_mpi;

class Communicator {
 public:
  Communicator(MPI_Comm parent, int part) {
    check_mpi(MPI_Comm_split(parent, part, 0, &comm_), "MPI_Comm_split");
  }
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator() {
    if (detail::mpi_is_running()) MPI_Comm_free(&comm_);
  }

  [[nodiscard]] MPI_Comm get() const { return comm_; }

  // A barrier that sleeps, and gives up at the deadline.
  [[nodiscard]] bool all_arrive_by(std::chrono::steady_clock::time_point deadline) const {
    MPI_Request request = MPI_REQUEST_NULL;
    check_mpi(MPI_Ibarrier(comm_, &request), "MPI_Ibarrier");
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
      int done = 0;
      check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
      if (done != 0) return true;
      die_if_interrupted();
      if (std::chrono::steady_clock::now() > deadline) return false;
    }
  }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

class MpiGroup final : private Communicator, public ProcessGroup {
 public:
  MpiGroup(MPI_Comm parent, int part)
      : Communicator(parent, part), ProcessGroup(mpi_cohort(get())) {}

  [[nodiscard]] std::shared_ptr<Cohort> new_cohort() const override { return mpi_cohort(get()); }
  [[nodiscard]] std::unique_ptr<ProcessGroup> split(int part) const override {
    return std::make_unique<MpiGroup>(get(), part);
  }
};

class MpiRuntime final : public Launch::Runtime {
 public:
  explicit MpiRuntime(int role)
      : leaving_(MPI_COMM_WORLD, 0), failing_(MPI_COMM_WORLD, role), group_(failing_.get(), 0) {}

  [[nodiscard]] const ProcessGroup& group() const override { return group_; }

  [[nodiscard]] int world_size() const override {
    int size = 0;
    check_mpi(MPI_Comm_size(MPI_COMM_WORLD, &size), "MPI_Comm_size");
    return size;
  }

  std::optional<int> who_tells_of_failure(bool knows_cause) override {
    failed_alone_ = !failing_.all_arrive_by(Clock::now() + grace);
    if (failed_alone_) return std::nullopt;
    int first = knows_cause ? group_.rank() : INT_MAX;
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, failing_.get()),
              "MPI_Allreduce");
    return first == INT_MAX ? 0 : first;
  }

  void leave(int status) override {
    const Clock::time_point deadline =
        status == 0 ? Clock::time_point::max() : Clock::now() + grace;
    if (failed_alone_ || !leaving_.all_arrive_by(deadline))
      check_mpi(MPI_Abort(MPI_COMM_WORLD, status), "MPI_Abort");
    check_mpi(MPI_Finalize(), "MPI_Finalize");
  }

 private:
  using Clock = std::chrono::steady_clock;
  // Time enough for ranks that share a failure to notice it and to print their reports.
  static constexpr std::chrono::seconds grace{3};

  // Each barrier has a communicator of its own, since the group's may be in mid-collective.
  Communicator leaving_;
  Communicator failing_;
  MpiGroup group_;
  bool failed_alone_ = false;
};

}  // namespace

bool built_with_mpi() { return true; }

std::unique_ptr<Launch::Runtime> start_mpi(std::string_view role) {
  int granted = 0;
  check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted), "MPI_Init_thread");
  return std::make_unique<MpiRuntime>(
      static_cast<int>(std::hash<std::string_view>{}(role)&INT_MAX));
}

}  // namespace sluice::tools
