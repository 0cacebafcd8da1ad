#include "arguments.hpp"

#include <CLI/CLI.hpp>

namespace gray_scott {
namespace {

void parse(CLI::App& app, std::string& stream, int argc, char** argv) {
  app.add_option("NAME", stream, "The stream's name")->required();
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error) == 0 ? 0 : 2);  // NOLINT(concurrency-mt-unsafe): one thread so far.
  }
}

}  // namespace

SimulationArguments parse_simulation_arguments(int argc, char** argv) {
  SimulationArguments given;
  CLI::App app("Simulates the Gray-Scott reaction in three dimensions, and streams U and V.");
  app.option_defaults()->always_capture_default();
  const CLI::Range count(1, 1'000'000);
  const CLI::Range rate(0.0, 0.1);
  app.add_option("--shape", given.shape, "Cells along z, y and x")->check(count);
  app.add_option("--steps", given.steps, "Steps to publish")->check(count);
  app.add_option("--iterations", given.iterations, "Iterations between steps")->check(count);
  app.add_option("--feed", given.chemistry.feed, "The rate at which U is fed in")->check(rate);
  app.add_option("--kill", given.chemistry.kill, "The rate at which V decays")->check(rate);
  parse(app, given.stream, argc, argv);
  return given;
}

AnalysisArguments parse_analysis_arguments(int argc, char** argv) {
  AnalysisArguments given;
  CLI::App app("Prints statistics of a Gray-Scott stream, and draws the middle slice of V.");
  app.add_option("--picture", given.picture, "The PNG file to draw each step into")
      ->capture_default_str();
  parse(app, given.stream, argc, argv);
  return given;
}

}  // namespace gray_scott
