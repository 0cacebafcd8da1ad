// `sluice run` and `sluice build-engine`: ADIOS2 programs over Sluice.
#pragma once

#include <span>

#include "base/text.hpp"
#include "tools/common/invocation.hpp"

namespace sluice::tools {

struct RunArguments {
  // If the command line is one of these two commands', takes what follows its "--", which no option
  // parser may touch. Gives the number of words that are left.
  int take_program(std::span<char* const> words);

  Strings program;  // with its arguments
  std::string adios2;
  std::string source;
  bool dry_run = false;
};

// Unless it is a dry run, this process becomes the program.
bool run_program(Invocation& invocation, const RunArguments& given);

bool build_engine(Invocation& invocation, const RunArguments& given);

}  // namespace sluice::tools
