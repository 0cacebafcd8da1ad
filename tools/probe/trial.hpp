#pragma once

#include "plugin_api/host/loader.hpp"
#include "tools/common/child.hpp"

namespace sluice::tools::probing {

// Does all that a stream would: opens a writer and a reader, registers memory, reads it and checks
// the bytes. Gives the writer's account of itself. It has no time limit, so it belongs in a child.
std::vector<plugin::Finding> try_plane(const host::Plugin& plugin, plugin::Config config,
                                       const Announce& announce);

}  // namespace sluice::tools::probing
