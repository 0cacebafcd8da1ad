// The part of CUDA's driver ABI that Sluice calls, so that building needs no toolkit.
// tests/gpu/declarations.cpp checks it against cuda.h.
#pragma once

#include <cstddef>

namespace sluice::stream::gpu::cuda {

inline constexpr const char* library = "libcuda.so.1";

using Result = unsigned;
using Address = unsigned long long;
using Context = void*;
using Stream = void*;
using Event = void*;

inline constexpr Result success = 0;
inline constexpr Result invalid_value = 1;
inline constexpr Result not_initialized = 3;
inline constexpr Result deinitialized = 4;
inline constexpr Result stub_library = 34;
inline constexpr Result no_device = 100;
inline constexpr Result invalid_context = 201;

inline constexpr unsigned attribute_context = 1;
inline constexpr unsigned attribute_memory_type = 2;
inline constexpr unsigned attribute_is_managed = 8;
inline constexpr unsigned attribute_device = 9;

inline constexpr unsigned host_memory = 1;
inline constexpr unsigned device_memory = 2;
inline constexpr unsigned unified_memory = 4;

inline constexpr unsigned register_portable = 1;
inline constexpr unsigned register_read_only = 8;
inline constexpr unsigned event_without_timing = 2;

// The handles up to this one stand for default streams of whichever context is current.
inline constexpr Address per_thread_stream = 2;

struct CopySide {
  std::size_t x, y, z, level;
  unsigned memory_type;
  const void* host;
  Address device;
  void* array;
  void* reserved;
  std::size_t pitch;
  std::size_t height;
};

struct Copy3D {
  CopySide from;
  CopySide to;
  std::size_t width, height, depth;
};

// X(name, the suffix of its symbol, parameters...). Each returns a Result.
#define SLUICE_CUDA_CALLS(X)                                           \
  X(cuGetErrorName, , Result, const char**)                            \
  X(cuPointerGetAttributes, , unsigned, unsigned*, void**, Address)    \
  X(cuDeviceGet, , int*, int)                                          \
  X(cuDevicePrimaryCtxRetain, , Context*, int)                         \
  X(cuDevicePrimaryCtxRelease, _v2, int)                               \
  X(cuCtxGetCurrent, , Context*)                                       \
  X(cuCtxGetDevice, , int*)                                            \
  X(cuCtxPushCurrent, _v2, Context)                                    \
  X(cuCtxPopCurrent, _v2, Context*)                                    \
  X(cuCtxSynchronize, , void)                                          \
  X(cuStreamGetCtx, , Stream, Context*)                                \
  X(cuStreamSynchronize, , Stream)                                     \
  X(cuEventCreate, , Event*, unsigned)                                 \
  X(cuEventRecord, , Event, Stream)                                    \
  X(cuEventSynchronize, , Event)                                       \
  X(cuEventDestroy, _v2, Event)                                        \
  X(cuMemHostRegister, _v2, void*, std::size_t, unsigned)              \
  X(cuMemHostUnregister, , void*)                                      \
  X(cuMemcpyDtoHAsync, _v2, void*, Address, std::size_t, Stream)       \
  X(cuMemcpyHtoDAsync, _v2, Address, const void*, std::size_t, Stream) \
  X(cuMemcpy3DAsync, _v2, const Copy3D*, Stream)

struct Calls {
  // NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define SLUICE_MEMBER(name, suffix, ...) Result (*name)(__VA_ARGS__) = nullptr;
  SLUICE_CUDA_CALLS(SLUICE_MEMBER)
#undef SLUICE_MEMBER
};

}  // namespace sluice::stream::gpu::cuda
