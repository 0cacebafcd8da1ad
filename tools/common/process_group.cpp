#include "tools/common/process_group.hpp"

#include <optional>
#include <thread>

#include "base/text.hpp"
#include "tools/common/interruption.hpp"
#include "tools/common/terminal.hpp"

namespace sluice::tools {
namespace {

// The first of these variables that is set.
std::optional<std::string> first_of(std::initializer_list<const char*> names) {
  for (const char* name : names)
    if (std::string value = base::environment(name); !value.empty()) return value;
  return std::nullopt;
}

// Launchers speak to MPI through these. A shell under `srun --pty` has them too, but is alone.
bool was_launched_with_others() {
  return first_of({"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PMI_ID", "PALS_RANKID",
                   "ALPS_APP_PE"}) &&
         first_of({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) != "1";
}

}  // namespace

ProcessGroup::ProcessGroup(std::shared_ptr<Cohort> cohort) : cohort_(std::move(cohort)) {
  finish_operation();
}

void ProcessGroup::finish_operation() const {
  while (!cohort_->test()) {
    throw_if_interrupted();
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
}

std::vector<std::string> ProcessGroup::gather(std::string mine) const {
  if (size() == 1) return {std::move(mine)};
  const std::uint64_t length = mine.size();
  std::vector<std::uint64_t> lengths(is_root() ? size() : 0);
  cohort_->start_gather(std::as_bytes(std::span(&length, 1)),
                        std::as_writable_bytes(std::span(lengths)));
  finish_operation();

  std::vector<std::string> all(lengths.size());
  std::vector<std::span<std::byte>> parts(all.size());
  if (is_root()) all.front().swap(mine);
  for (std::size_t sender = 1; sender < all.size(); ++sender) {
    all[sender].resize(lengths[sender]);
    parts[sender] = std::as_writable_bytes(std::span(all[sender]));
  }
  cohort_->start_gather_uneven(std::as_bytes(std::span(mine)), parts);
  finish_operation();
  return all;
}

std::string ProcessGroup::broadcast(std::string text) const {
  if (size() == 1) return text;
  std::uint64_t length = text.size();
  cohort_->start_broadcast(std::as_writable_bytes(std::span(&length, 1)));
  finish_operation();
  text.resize(length);
  cohort_->start_broadcast(std::as_writable_bytes(std::span(text)));
  finish_operation();
  return text;
}

const ProcessGroup& Launch::join(std::string_view role) {
  if (!was_launched_with_others()) {
    if (base::environment("SLURM_PROCID") == "1")
      print_notice("each process works alone: give srun the --mpi that suits, such as --mpi=pmix");
    return group();
  }
  runtime_ = start_mpi(role);
  if (!runtime_ || runtime_->world_size() == 1)
    print_notice(built_with_mpi()
                     ? "each process works alone: the launcher may belong to another MPI than the "
                       "one that sluice was built with"
                     : "each process works alone: sluice was built without MPI");
  return group();
}

}  // namespace sluice::tools
