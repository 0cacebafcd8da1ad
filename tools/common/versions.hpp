#pragma once

#include <sluice/installation.hpp>

#include "tools/common/json.hpp"

namespace sluice::tools {

inline Json versions_json() {
  const Versions& have = versions();
  return {{"library", have.library},
          {"plugin_abi", have.plugin_abi},
          {"wire_protocol", have.wire_protocol},
          {"contact_format", have.contact_format},
          {"mpi", built_with_mpi()}};
}

}  // namespace sluice::tools
