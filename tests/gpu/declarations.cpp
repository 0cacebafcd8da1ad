// Compiles only if Sluice's declarations of the CUDA driver agree with the toolkit's.
#if __has_include(<cuda.h>)
#include <cuda.h>

#include <string_view>
#include <type_traits>

#include "tests/gpu/program_api.hpp"

namespace sluice::stream::gpu::cuda {
namespace {

// Handles are pointers to types that only cuda.h has, and its enumerations are plain integers.
template <class Ours, class Theirs>
constexpr bool is_passed_alike() {
  using Our = std::remove_const_t<std::remove_pointer_t<Ours>>;
  using Their = std::remove_const_t<std::remove_pointer_t<Theirs>>;
  if constexpr (std::is_same_v<Ours, Theirs>)
    return true;
  else if constexpr (std::is_enum_v<Theirs>)
    return std::is_same_v<Ours, std::underlying_type_t<Theirs>>;
  else if constexpr (!std::is_pointer_v<Ours> || !std::is_pointer_v<Theirs>)
    return false;
  else if constexpr (std::is_void_v<Our>)
    return std::is_class_v<Their>;
  else if constexpr (std::is_same_v<Our, Copy3D>)
    return std::is_same_v<Their, CUDA_MEMCPY3D>;
  else
    return is_passed_alike<Our, Their>();
}

template <class Ours, class Theirs>
constexpr bool is_called_alike = false;
template <class... Ours, class... Theirs>
constexpr bool is_called_alike<Result(Ours...), CUresult(Theirs...)> =
    is_passed_alike<Result, CUresult>() && (is_passed_alike<Ours, Theirs>() && ...);

// cuda.h defines a call's name as the symbol of its newest version.
#define SLUICE_TEXT(symbol) #symbol
#define SLUICE_COMPARE(name, suffix, ...)                                     \
  static_assert(is_called_alike<Result(__VA_ARGS__), decltype(name)>, #name); \
  static_assert(std::string_view(SLUICE_TEXT(name)) == #name #suffix, #name);
SLUICE_CUDA_CALLS(SLUICE_COMPARE)
SLUICE_PROGRAM_CALLS(SLUICE_COMPARE)

static_assert(std::is_same_v<Address, CUdeviceptr>);
static_assert(success == CUDA_SUCCESS && invalid_value == CUDA_ERROR_INVALID_VALUE &&
              not_initialized == CUDA_ERROR_NOT_INITIALIZED &&
              deinitialized == CUDA_ERROR_DEINITIALIZED &&
              stub_library == CUDA_ERROR_STUB_LIBRARY && no_device == CUDA_ERROR_NO_DEVICE &&
              invalid_context == CUDA_ERROR_INVALID_CONTEXT);
static_assert(attribute_context == CU_POINTER_ATTRIBUTE_CONTEXT &&
              attribute_memory_type == CU_POINTER_ATTRIBUTE_MEMORY_TYPE &&
              attribute_is_managed == CU_POINTER_ATTRIBUTE_IS_MANAGED &&
              attribute_device == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
static_assert(host_memory == CU_MEMORYTYPE_HOST && device_memory == CU_MEMORYTYPE_DEVICE &&
              unified_memory == CU_MEMORYTYPE_UNIFIED);
static_assert(register_portable == CU_MEMHOSTREGISTER_PORTABLE &&
              register_read_only == CU_MEMHOSTREGISTER_READ_ONLY &&
              event_without_timing == CU_EVENT_DISABLE_TIMING &&
              stream_non_blocking == CU_STREAM_NON_BLOCKING &&
              attach_globally == CU_MEM_ATTACH_GLOBAL);

// The macro is a cast, which no constant expression may have.
#define SLUICE_EXPANDED(macro) SLUICE_TEXT(macro)
static_assert(std::string_view(SLUICE_EXPANDED(CU_STREAM_PER_THREAD)) == "((CUstream)0x2)" &&
              per_thread_stream == 2);

#define SLUICE_MEMBER(ours, theirs)                                          \
  static_assert(offsetof(Copy3D, ours) == offsetof(CUDA_MEMCPY3D, theirs) && \
                sizeof(Copy3D().ours) == sizeof(CUDA_MEMCPY3D::theirs));
// NOLINTBEGIN(bugprone-macro-parentheses): it names members.
#define SLUICE_SIDE(side, prefix)                     \
  SLUICE_MEMBER(side.x, prefix##XInBytes)             \
  SLUICE_MEMBER(side.memory_type, prefix##MemoryType) \
  SLUICE_MEMBER(side.host, prefix##Host)              \
  SLUICE_MEMBER(side.device, prefix##Device)          \
  SLUICE_MEMBER(side.pitch, prefix##Pitch)            \
  SLUICE_MEMBER(side.height, prefix##Height)
// NOLINTEND(bugprone-macro-parentheses)
SLUICE_SIDE(from, src)
SLUICE_SIDE(to, dst)
SLUICE_MEMBER(width, WidthInBytes)
SLUICE_MEMBER(height, Height)
SLUICE_MEMBER(depth, Depth)
static_assert(sizeof(Copy3D) == sizeof(CUDA_MEMCPY3D));

}  // namespace
}  // namespace sluice::stream::gpu::cuda
#endif
