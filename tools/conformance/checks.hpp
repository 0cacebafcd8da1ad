// The suite's checks, by topic.
#pragma once

#include "tools/conformance/reader.hpp"

namespace sluice::conformance {

std::vector<Check> read_checks();
std::vector<Check> failure_checks();
std::vector<Check> manner_checks();
std::vector<Check> optional_checks();

}  // namespace sluice::conformance
