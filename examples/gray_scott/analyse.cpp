// The analysis. Its ranks cut the grid along x, however the simulation has cut it.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <set>
#include <sluice/mpi.hpp>
#include <sluice/sluice.hpp>

#include "arguments.hpp"
#include "mpi_program.hpp"
#include "picture.hpp"

namespace gray_scott {
namespace {

// Collective: the minimum, mean and maximum over all ranks' values.
std::string statistics(std::span<const double> values, std::uint64_t cells) {
  double min = std::numeric_limits<double>::infinity();
  double max = -min;
  double sum = 0;
  for (const double value : values) {
    min = std::min(min, value);
    max = std::max(max, value);
    sum += value;
  }
  MPI_Allreduce(MPI_IN_PLACE, &min, 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &max, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return fmt::format("{:12.8f}{:12.8f}{:12.8f}", min, sum / static_cast<double>(cells), max);
}

void print_line(const std::string& text) { std::cout << text << std::endl; }

void print_routes(const sluice::Reader& reader, int ranks) {
  std::set<std::string> planes;
  for (const sluice::Route& route : reader.routes()) planes.insert(route.plane);
  print_line(fmt::format(
      "{} -> {} ranks, carried by: {}", reader.writer_ranks(), ranks,
      planes.empty() ? "the control link" : fmt::format("{}", fmt::join(planes, ", "))));
}

void analyse(const AnalysisArguments& given, int rank, int ranks) {
  sluice::Reader reader(given.stream, {}, sluice::mpi_cohort(MPI_COMM_WORLD));
  if (rank == 0)
    print_line(fmt::format("{:>4}{:>8}{:>12}{:>12}{:>12}{:>12}{:>12}{:>12}", "step", "time",
                           "U min", "U mean", "U max", "V min", "V mean", "V max"));
  std::vector<double> u;
  std::vector<double> v;
  Slice slice;
  while (reader.begin_step() == sluice::StepStatus::ok) {
    const sluice::Dims shape = reader.variable("V").shape;
    const sluice::Box mine = sluice::slab(shape, rank, ranks, 2);
    u.resize(sluice::volume(mine.count));
    v.resize(u.size());
    reader.get<double>("U", mine, u);
    reader.get<double>("V", mine, v);
    if (rank == 0) {
      slice = {shape[1], shape[2], std::vector<double>(shape[1] * shape[2])};
      reader.get<double>("V", {{shape[0] / 2, 0, 0}, {1, shape[1], shape[2]}}, slice.values);
    }
    const auto time = reader.value<double>("time");
    reader.end_step();  // The gets are done, and the simulation has its memory back.

    const std::string of_u = statistics(u, sluice::volume(shape));
    const std::string of_v = statistics(v, sluice::volume(shape));
    if (rank != 0) continue;
    print_line(fmt::format("{:4}{:8.0f}{}{}", reader.step(), time, of_u, of_v));
    draw(slice, given.picture);
  }
  if (rank == 0) print_routes(reader, ranks);
  reader.close();
}

}  // namespace
}  // namespace gray_scott

int main(int argc, char** argv) {
  const auto given = gray_scott::parse_analysis_arguments(argc, argv);
  return gray_scott::run_with_mpi(
      [&](int rank, int ranks) { gray_scott::analyse(given, rank, ranks); });
}
