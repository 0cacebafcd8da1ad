#pragma once

namespace sluice::test {

// While this is true, each put and get of the program goes through a copy of its buffer in GPU
// memory. So the stream tests run over the GPU as they are.
inline bool detours_over_gpu = true;

}  // namespace sluice::test
