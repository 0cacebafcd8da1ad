// SST's own tuning, and what openPMD-api sets for every engine. Sluice has no option for these.
#pragma once

#include <string>
#include <string_view>

namespace sluice::adios {

// Whether `key` is one of them. Throws std::invalid_argument if SST would refuse its `value`, since
// a program must not depend on which of the two engines checks it.
bool accept_ignored_parameter(std::string_view stream, const std::string& key,
                              const std::string& value);

}  // namespace sluice::adios
