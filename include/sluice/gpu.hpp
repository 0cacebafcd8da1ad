// For adapters that handle a program's buffers themselves. `put` and `get` need none of this.
#pragma once

#include <sluice/error.hpp>
#include <sluice/types.hpp>

namespace sluice {

// Whether this is CUDA device or managed memory. It neither loads nor starts the driver. Throws for
// what is clearly another vendor's device memory.
SLUICE_API bool is_gpu_memory(const void* address);

// Fill it in by name: later releases add members at the end.
struct CopyRequest {
  Type type;
  DimsView count;
  MemoryLayout from;
  MemoryLayout to;
  void* gpu_stream = nullptr;  // as in PutRequest
};

// Copies a box of elements between two buffers, of which one may be in GPU memory. The copy is
// complete when this returns.
SLUICE_API void copy_elements(const CopyRequest& request, std::span<const std::byte> from,
                              std::span<std::byte> to);

}  // namespace sluice
