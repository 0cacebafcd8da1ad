#pragma once

#include "tools/conformance/conformance.hpp"

namespace sluice::test {

inline conformance::TestSubject subject_on_loopback(const std::filesystem::path& plugin) {
  return {host::load_file(plugin), {.network_interface = "lo"}};
}

}  // namespace sluice::test
