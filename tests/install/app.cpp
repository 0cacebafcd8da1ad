// A user's program, built outside the checkout: `app write NAME` or `app read NAME`.
#include <iostream>
#include <numeric>
#include <sluice/sluice.hpp>
#ifdef APP_USES_MPI
#include <sluice/mpi.hpp>
#endif

namespace {

constexpr std::uint64_t elements = 100'000;

sluice::Box share_of(const std::shared_ptr<sluice::Cohort>& cohort) {
  return sluice::slab({elements}, cohort ? cohort->rank() : 0, cohort ? cohort->size() : 1);
}

std::vector<double> field(const sluice::Box& box, std::uint64_t step) {
  std::vector<double> values(box.count[0]);
  std::iota(values.begin(), values.end(), static_cast<double>(step * elements + box.start[0]));
  return values;
}

void write_steps(const char* name, const std::shared_ptr<sluice::Cohort>& cohort) {
  const sluice::Box mine = share_of(cohort);
  sluice::Writer writer(name, {}, cohort);
  for (std::uint64_t step = 0; step < 3; ++step) {
    writer.begin_step();
    writer.put<double>("field", {elements}, mine, field(mine, step));
    writer.end_step();
  }
  writer.close();
}

void read_steps(const char* name, const std::shared_ptr<sluice::Cohort>& cohort) {
  const sluice::Box mine = share_of(cohort);
  std::vector<double> values(mine.count[0]);
  sluice::Reader reader(name, {}, cohort);
  int steps = 0;
  for (; reader.begin_step() == sluice::StepStatus::ok; ++steps) {
    reader.get<double>("field", mine, values);
    reader.end_step();
    if (values != field(mine, reader.step())) throw std::runtime_error("wrong bytes");
  }
  if (mine.start[0] == 0) std::cout << steps << " steps from " << reader.writer_ranks() << '\n';
  reader.close();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: app write|read NAME");
  const auto stream = argv[1] == std::string_view("write") ? write_steps : read_steps;
#ifdef APP_USES_MPI
  if (MPI_Init(nullptr, nullptr) != MPI_SUCCESS) return 1;
  stream(argv[2], sluice::mpi_cohort(MPI_COMM_WORLD));
  return MPI_Finalize();
#else
  stream(argv[2], nullptr);
#endif
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
