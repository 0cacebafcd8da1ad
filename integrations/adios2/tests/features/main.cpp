// features write|read ENGINE SEED FEATURE...
//
// Streams each feature in turn. Each rank of the reader leaves FEATURE.RANK.txt.
#include <algorithm>
#include <fstream>
#include <iostream>

#include "features.hpp"

namespace features {
namespace {

void write(Job job, const Feature& feature) {
  job.engine = job.io.Open(feature.name, adios2::Mode::Write);
  for (job.step = 0; job.step < feature.steps; ++job.step) {
    job.engine.BeginStep();
    if (job.engine.CurrentStep() != job.step) throw std::runtime_error("wrong CurrentStep");
    feature.write(job);
    job.engine.EndStep();
  }
  job.engine.Close();
}

void read(Job job, const Feature& feature) {
  std::ofstream out(feature.name + "." + std::to_string(job.rank) + ".txt");
  out.exceptions(std::ios::failbit | std::ios::badbit);
  job.engine = job.io.Open(feature.name, adios2::Mode::Read);
  adios2::StepStatus status{};
  while ((status = job.engine.BeginStep()) == adios2::StepStatus::OK) {
    job.step = job.engine.CurrentStep();
    out << "step " << job.step << '\n';
    describe(job, out);
    if (feature.read != nullptr) feature.read(job, out);
    if (job.engine.BetweenStepPairs()) job.engine.EndStep();
    out << '\n';
  }
  out << status << '\n';
  job.engine.Close();
}

void run(adios2::ADIOS& adios, Job job, const std::vector<std::string>& arguments) {
  const bool writes = arguments.at(0) == "write";
  job.seed = std::stoul(arguments.at(2));
  for (const std::string& name : std::span(arguments).subspan(3)) {
    const auto feature = std::ranges::find(all_features(), name, &Feature::name);
    if (feature == all_features().end()) throw std::invalid_argument("no feature " + name);
    job.io = adios.DeclareIO(name, writes ? feature->writer_order : feature->reader_order);
    job.io.SetEngine(arguments[1]);
    job.io.SetParameters({{"StatsLevel", feature->stats_level}, {"NetworkInterface", "lo"}});
    job.statistics = std::string_view(feature->stats_level) == "1";
    (writes ? write : read)(job, *feature);
  }
}

}  // namespace
}  // namespace features

int main(int argc, char** argv) {
  features::Job job;
  try {
#if ADIOS2_USE_MPI
    int rank = 0;
    int ranks = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    job.rank = rank;
    job.ranks = ranks;
    {
      adios2::ADIOS adios(MPI_COMM_WORLD);
      features::run(adios, job, {argv + 1, argv + argc});
    }
    MPI_Finalize();
#else
    adios2::ADIOS adios;
    features::run(adios, job, {argv + 1, argv + argc});
#endif
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
