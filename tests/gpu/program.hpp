// A CUDA program's side of a test, over whichever libcuda.so.1 the loader finds.
#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

#include "tests/gpu/program_api.hpp"

namespace sluice::stream::gpu::cuda::program {

template <class Function>
Function* symbol(const char* name) {
  static void* const handle = dlopen(library, RTLD_NOW);
  void* found = handle != nullptr ? dlsym(handle, name) : nullptr;
  if (found == nullptr) throw std::runtime_error(std::string("no ") + library + " with " + name);
  return reinterpret_cast<Function*>(found);
}

// It loads the driver, but does not start it.
struct Unchecked {
  // NOLINTBEGIN(bugprone-macro-parentheses): it declares a member.
#define SLUICE_LOAD(name, suffix, ...) \
  Result (*name)(__VA_ARGS__) = symbol<Result(__VA_ARGS__)>(#name #suffix);
  // NOLINTEND(bugprone-macro-parentheses)
  SLUICE_CUDA_CALLS(SLUICE_LOAD)
  SLUICE_PROGRAM_CALLS(SLUICE_LOAD)
#undef SLUICE_LOAD
};

inline const Unchecked& driver() {
  static const Unchecked calls;
  return calls;
}

inline void check(Result result, const char* call) {
  if (result != success) throw std::runtime_error(call + (" gave " + std::to_string(result)));
}

#define CUDA(call, ...)                        \
  ::sluice::stream::gpu::cuda::program::check( \
      ::sluice::stream::gpu::cuda::program::driver().call(__VA_ARGS__), #call)

// Makes a device's primary context current. Outside one, a thread has none.
class OnDevice {
 public:
  explicit OnDevice(int device = 0) {
    Context context = nullptr;
    CUDA(cuInit, 0);
    CUDA(cuDevicePrimaryCtxRetain, &context, device);  // for good, as CUDA's runtime does
    CUDA(cuCtxPushCurrent, context);
  }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice() {
    Context popped = nullptr;
    std::ignore = driver().cuCtxPopCurrent(&popped);
  }
};

enum class Memory { device, managed, pool };

// GPU memory, with a stream to write it on and a pinned buffer to write it from.
class Buffer {
 public:
  explicit Buffer(std::size_t size, Memory memory = Memory::device, int device = 0)
      : size_(size), device_(device) {
    const OnDevice scope(device_);
    CUDA(cuCtxGetCurrent, &context_);
    CUDA(cuStreamCreate, &stream_, stream_non_blocking);
    CUDA(cuMemAllocHost, &pinned_, size);
    if (memory == Memory::device) CUDA(cuMemAlloc, &address_, size);
    if (memory == Memory::managed) CUDA(cuMemAllocManaged, &address_, size, attach_globally);
    if (memory == Memory::pool) CUDA(cuMemAllocAsync, &address_, size, stream_);
    CUDA(cuStreamSynchronize, stream_);
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() {
    std::ignore = driver().cuCtxPushCurrent(context_);
    std::ignore = driver().cuStreamSynchronize(stream_);
    std::ignore = driver().cuStreamDestroy(stream_);
    std::ignore = driver().cuMemFree(address_);
    std::ignore = driver().cuMemFreeHost(pinned_);
    std::ignore = driver().cuCtxPopCurrent(&context_);
  }

  template <class T = std::byte>
  [[nodiscard]] std::span<T> span() const {
    return {reinterpret_cast<T*>(address_), size_ / sizeof(T)};
  }
  [[nodiscard]] Address address() const { return address_; }
  [[nodiscard]] void* pinned() const { return pinned_; }
  [[nodiscard]] Stream stream() const { return stream_; }

  // So that on a real device too, what follows is still pending when Sluice is called.
  void hold_up() const {
    const OnDevice scope(device_);
    const auto pause = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(10)); };
    CUDA(cuLaunchHostFunc, stream_, pause, nullptr);
  }

  // Stands for a kernel: it is queued on the buffer's stream, and not waited for.
  void write(const void* bytes) const {
    const OnDevice scope(device_);
    std::memcpy(pinned_, bytes, size_);
    CUDA(cuMemcpyHtoDAsync, address_, pinned_, size_, stream_);
  }

  // On a new stream, so it waits for nothing that anyone has left pending.
  void read(void* bytes) const {
    const OnDevice scope(device_);
    Stream own = nullptr;
    CUDA(cuStreamCreate, &own, stream_non_blocking);
    CUDA(cuMemcpyDtoHAsync, bytes, address_, size_, own);
    CUDA(cuStreamSynchronize, own);
    CUDA(cuStreamDestroy, own);
  }

  template <class T>
  [[nodiscard]] std::vector<T> read() const {
    std::vector<T> elements(size_ / sizeof(T));
    read(elements.data());
    return elements;
  }

 private:
  std::size_t size_;
  int device_;
  Context context_ = nullptr;
  Address address_ = 0;
  void* pinned_ = nullptr;
  Stream stream_ = nullptr;
};

}  // namespace sluice::stream::gpu::cuda::program
