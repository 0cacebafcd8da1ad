// What the tests and the benchmark call of CUDA's driver, beyond what Sluice does.
#pragma once

#include <cstdint>

#include "stream/gpu/cuda_api.hpp"

namespace sluice::stream::gpu::cuda {

inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned attach_globally = 1;

using HostFunction = void (*)(void*);

#define SLUICE_PROGRAM_CALLS(X)                           \
  X(cuInit, , unsigned)                                   \
  X(cuDeviceGetName, , char*, int, int)                   \
  X(cuDevicePrimaryCtxReset, _v2, int)                    \
  X(cuMemAlloc, _v2, Address*, std::size_t)               \
  X(cuMemAllocManaged, , Address*, std::size_t, unsigned) \
  X(cuMemAllocAsync, , Address*, std::size_t, Stream)     \
  X(cuMemFree, _v2, Address)                              \
  X(cuMemAllocHost, _v2, void**, std::size_t)             \
  X(cuMemFreeHost, , void*)                               \
  X(cuStreamCreate, , Stream*, unsigned)                  \
  X(cuStreamDestroy, _v2, Stream)                         \
  X(cuLaunchHostFunc, , Stream, HostFunction, void*)

// Only the stand-in has these.
extern "C" {
// After `successes` more, each such call gives `result`. A null `call` ends that.
void stand_in_fail(const char* call, int successes, Result result);
// Refuses to pin shared mappings, as some drivers and sandboxes do.
void stand_in_pin_only_private(bool only);
// The calls of that name so far; the bytes copied to or from "pageable", "private" or "shared" host
// memory; or the "pinned bytes", "events" and "pending" operations that there are now.
std::int64_t stand_in_count(const char* what);
}

}  // namespace sluice::stream::gpu::cuda
