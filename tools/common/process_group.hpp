// The processes that run a command together.
#pragma once

#include <memory>
#include <optional>
#include <sluice/cohort.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::tools {

// A lone process, unless a subclass brings a cohort. Its waits sleep.
class ProcessGroup {
 public:
  ProcessGroup() = default;
  ProcessGroup(const ProcessGroup&) = delete;
  ProcessGroup& operator=(const ProcessGroup&) = delete;
  virtual ~ProcessGroup() = default;

  [[nodiscard]] int rank() const { return cohort_ ? cohort_->rank() : 0; }
  [[nodiscard]] int size() const { return cohort_ ? cohort_->size() : 1; }
  [[nodiscard]] bool is_root() const { return rank() == 0; }

  // The rest are collective.

  // For a stream to have to itself.
  [[nodiscard]] virtual std::shared_ptr<Cohort> new_cohort() const { return nullptr; }
  // The ranks that name the same part.
  [[nodiscard]] virtual std::unique_ptr<ProcessGroup> split(int /*part*/) const {
    return std::make_unique<ProcessGroup>();
  }
  // Every rank's text on the root, and nothing elsewhere.
  [[nodiscard]] std::vector<std::string> gather(std::string mine) const;
  // The root's text.
  [[nodiscard]] std::string broadcast(std::string text) const;

 protected:
  explicit ProcessGroup(std::shared_ptr<Cohort> cohort);

 private:
  void finish_operation() const;

  std::shared_ptr<Cohort> cohort_;
};

// The processes that a launcher such as mpiexec started, which may run different commands.
class Launch {
 public:
  class Runtime {
   public:
    virtual ~Runtime() = default;
    [[nodiscard]] virtual const ProcessGroup& group() const = 0;
    [[nodiscard]] virtual int world_size() const = 0;
    virtual std::optional<int> who_tells_of_failure(bool knows_cause) = 0;
    virtual void leave(int status) = 0;
  };

  // Forms a group of the processes that have the same role. MPI starts here, and only if there
  // are several: a lone process need not pay for it, and child processes can be forked before.
  const ProcessGroup& join(std::string_view role);
  // A lone process until join.
  [[nodiscard]] const ProcessGroup& group() const { return runtime_ ? runtime_->group() : alone_; }

  // For a rank that has failed. If all the others do within a moment: the first that knows the
  // cause, or rank 0. Otherwise nothing.
  std::optional<int> who_tells_of_failure(bool knows_cause) {
    return runtime_ ? runtime_->who_tells_of_failure(knows_cause) : 0;
  }
  // Ends MPI. A failure aborts the launch if others might wait for this process.
  void leave(int status) {
    if (runtime_) runtime_->leave(status);
  }

 private:
  ProcessGroup alone_;
  std::unique_ptr<Runtime> runtime_;
};

bool built_with_mpi();
// Null in a build without MPI.
std::unique_ptr<Launch::Runtime> start_mpi(std::string_view role);

}  // namespace sluice::tools
