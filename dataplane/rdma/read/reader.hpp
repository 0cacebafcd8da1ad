#pragma once

#include <sluice/plugin.hpp>

namespace sluice::rdma {

std::unique_ptr<plugin::Context> open_reader(const plugin::Config& config);

}  // namespace sluice::rdma
