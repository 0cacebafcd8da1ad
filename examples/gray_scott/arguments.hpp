// The two programs' command lines. Stream options come from SLUICE_OPTIONS.
#pragma once

#include <array>
#include <string>

namespace gray_scott {

using Triple = std::array<int, 3>;

struct Chemistry {
  double u_diffusion = 0.14;
  double v_diffusion = 0.07;
  double feed = 0.03;
  double kill = 0.057;
};

struct SimulationArguments {
  std::string stream;
  Triple shape{9, 144, 256};
  Chemistry chemistry;
  int steps = 12;
  int iterations = 160;  // between steps
};

struct AnalysisArguments {
  std::string stream;
  std::string picture = "gray-scott.png";
};

// After --help or a mistake, these end the program.
SimulationArguments parse_simulation_arguments(int argc, char** argv);
AnalysisArguments parse_analysis_arguments(int argc, char** argv);

}  // namespace gray_scott
