#pragma once

#include "stream/gpu/driver.hpp"

namespace sluice::stream::gpu {

// Null unless the program has loaded CUDA's driver, which then stays loaded.
Driver* loaded_cuda_driver();

}  // namespace sluice::stream::gpu
