// The simulation. Each rank publishes its brick of U and V.
#include <sluice/mpi.hpp>
#include <sluice/sluice.hpp>

#include "model.hpp"
#include "mpi_program.hpp"

namespace gray_scott {
namespace {

sluice::Dims dims(const Triple& triple) { return {triple.begin(), triple.end()}; }

// The strides and the offset let Sluice copy the cells from between the ghosts.
void put_field(sluice::Writer& writer, std::string_view name, const Domain& domain,
               std::span<const double> field) {
  constexpr std::int64_t size = sizeof(double);
  const std::array strides{size * domain.stride(0), size * domain.stride(1), size};
  const auto offset = static_cast<std::uint64_t>(size * domain.index(0, 0, 0));
  writer.put({.name = name,
              .type = sluice::type_of<double>,
              .shape = dims(domain.shape()),
              .start = dims(domain.start()),
              .count = dims(domain.count()),
              .memory = {strides, offset}},
             std::as_bytes(field));
}

void simulate(const SimulationArguments& given) {
  const Domain domain(MPI_COMM_WORLD, given.shape);
  Model model(domain, given.chemistry);

  sluice::Writer writer(given.stream, {}, sluice::mpi_cohort(MPI_COMM_WORLD));
  writer.set_attribute("feed", given.chemistry.feed);
  writer.set_attribute("kill", given.chemistry.kill);
  for (int step = 1; step <= given.steps; ++step) {
    for (int i = 0; i < given.iterations; ++i) model.iterate();
    writer.begin_step();
    put_field(writer, "U", domain, model.u());
    put_field(writer, "V", domain, model.v());
    writer.put_value("time", static_cast<double>(step) * given.iterations);
    writer.end_step();
  }
  writer.close();
}

}  // namespace
}  // namespace gray_scott

int main(int argc, char** argv) {
  const auto given = gray_scott::parse_simulation_arguments(argc, argv);
  return gray_scott::run_with_mpi([&](int, int) { gray_scott::simulate(given); });
}
