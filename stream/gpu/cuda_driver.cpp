#include "stream/gpu/cuda_driver.hpp"

#include <dlfcn.h>

#include <array>
#include <deque>
#include <tuple>

#include "runtime/failure.hpp"
#include "stream/gpu/cuda_api.hpp"

namespace sluice::stream::gpu {
namespace cuda {
namespace {

// NOLINTNEXTLINE(bugprone-macro-parentheses): it names a member.
#define SLUICE_CHECKED(api, call, ...) (api).check((api).call(__VA_ARGS__), #call)

struct Api : Calls {
  explicit Api(void* handle) {
#define SLUICE_RESOLVE(name, suffix, ...) resolve(handle, #name #suffix, name);
    SLUICE_CUDA_CALLS(SLUICE_RESOLVE)
#undef SLUICE_RESOLVE
  }

  template <class Function>
  void resolve(void* handle, const char* symbol, Function*& function) {
    function = reinterpret_cast<Function*>(dlsym(handle, symbol));
    if (function == nullptr) missing = symbol;
  }

  void check(Result result, const char* call) const {
    if (result == success) return;
    const char* name = nullptr;
    if (cuGetErrorName == nullptr || cuGetErrorName(result, &name) != success) name = "an error";
    fail(ErrorCode::gpu, "the CUDA driver's {} failed with {} ({})", call, name, result);
  }

  const char* missing = nullptr;
};

Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

// What the driver knows of an address. Plain host memory leaves these as they are.
struct Attributes {
  Attributes(const Api& api, const void* address) {
    std::array names{attribute_context, attribute_memory_type, attribute_is_managed,
                     attribute_device};
    std::array<void*, names.size()> values{&context, &memory_type, &is_managed, &device};
    result =
        api.cuPointerGetAttributes(names.size(), names.data(), values.data(), address_of(address));
  }

  Result result;
  Context context = nullptr;
  unsigned memory_type = 0;
  unsigned is_managed = 0;
  int device = 0;
};

// The context that a buffer belongs to. Pools and mapped ranges have none, and then it is the
// thread's own if that is on their device, and otherwise the device's primary one.
class OwningContext {
 public:
  OwningContext(const Api& api, Context known, int ordinal) : api_(api), context_(known) {
    if (context_ != nullptr) return;
    int device = 0;
    SLUICE_CHECKED(api, cuDeviceGet, &device, ordinal);
    SLUICE_CHECKED(api, cuCtxGetCurrent, &context_);
    if (int current = 0; context_ != nullptr) {
      SLUICE_CHECKED(api, cuCtxGetDevice, &current);
      if (current == device) return;
    }
    SLUICE_CHECKED(api, cuDevicePrimaryCtxRetain, &context_, device);
    retained_ = device;
  }
  OwningContext(const OwningContext&) = delete;
  OwningContext& operator=(const OwningContext&) = delete;
  // Here and below, a destructor's call fails only once the driver has dropped the thing itself.
  ~OwningContext() {
    if (retained_) std::ignore = api_.cuDevicePrimaryCtxRelease(*retained_);
  }

  [[nodiscard]] Context get() const { return context_; }

 private:
  const Api& api_;
  Context context_;
  std::optional<int> retained_;
};

class CurrentContext {
 public:
  CurrentContext(const Api& api, Context context) : api_(api) {
    SLUICE_CHECKED(api, cuCtxPushCurrent, context);
  }
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext() {
    Context popped = nullptr;
    std::ignore = api_.cuCtxPopCurrent(&popped);
  }

 private:
  const Api& api_;
};

CopySide side_of(const std::byte* start, bool is_on_gpu, Dma::Pitches pitches) {
  return {.memory_type = is_on_gpu ? unified_memory : host_memory,
          .host = is_on_gpu ? nullptr : start,
          .device = is_on_gpu ? address_of(start) : 0,
          .pitch = pitches.row,
          .height = pitches.slice / pitches.row};
}

// Copies go on the stream that the program names. With none, all of them are waited for first, and
// the thread's default stream is free.
class CudaQueue final : public Queue {
 public:
  CudaQueue(const Api& api, const Place& place)
      : api_(api),
        driver_(*place.driver),
        owner_(api, context_of(place), place.device),
        stream_(place.stream != nullptr ? place.stream
                                        : reinterpret_cast<Stream>(per_thread_stream)) {
    if (place.stream == nullptr) wait_for_other_context();
    current_.emplace(api, owner_.get());
    if (place.stream == nullptr) api.check(api.cuCtxSynchronize(), "cuCtxSynchronize");
  }

  ~CudaQueue() override {
    if (is_busy_) std::ignore = api_.cuStreamSynchronize(stream_);
    for (Event event : events_) std::ignore = api_.cuEventDestroy(event);
  }

  void copy(const Dma& dma) override {
    is_busy_ = true;
    const bool to_host = dma.direction == Direction::to_host;
    if (dma.rows > 1 || dma.slices > 1) {
      const Copy3D box{side_of(dma.from, to_host, dma.from_pitches),
                       side_of(dma.to, !to_host, dma.to_pitches), dma.width, dma.rows, dma.slices};
      SLUICE_CHECKED(api_, cuMemcpy3DAsync, &box, stream_);
    } else if (to_host) {
      SLUICE_CHECKED(api_, cuMemcpyDtoHAsync, dma.to, address_of(dma.from), dma.width, stream_);
    } else {
      SLUICE_CHECKED(api_, cuMemcpyHtoDAsync, address_of(dma.to), dma.from, dma.width, stream_);
    }
  }

  Mark mark() override {
    Event& event = events_.emplace_back();
    const Result created = api_.cuEventCreate(&event, event_without_timing);
    if (created != success) events_.pop_back();
    api_.check(created, "cuEventCreate");
    SLUICE_CHECKED(api_, cuEventRecord, events_.back(), stream_);
    return passed_ + events_.size();
  }

  void wait_for(Mark mark) override {
    for (; passed_ < mark; ++passed_) {
      Event event = events_.front();
      SLUICE_CHECKED(api_, cuEventSynchronize, event);
      events_.pop_front();
      SLUICE_CHECKED(api_, cuEventDestroy, event);
    }
  }

  void finish() override {
    SLUICE_CHECKED(api_, cuStreamSynchronize, stream_);
    is_busy_ = false;
  }

  bool pin(ByteView pages, Access access) noexcept override {
    const unsigned flags =
        register_portable | (access == Access::read_only ? register_read_only : 0);
    return api_.cuMemHostRegister(const_cast<std::byte*>(pages.data()), pages.size(), flags) ==
           success;
  }

  [[nodiscard]] Driver& driver() const override { return driver_; }

 private:
  // An event must be of its stream's context.
  [[nodiscard]] Context context_of(const Place& place) const {
    Context context = place.context;
    if (address_of(place.stream) > per_thread_stream)
      SLUICE_CHECKED(api_, cuStreamGetCtx, place.stream, &context);
    return context;
  }

  // The thread may be launching kernels on one device that use managed memory or a peer's.
  void wait_for_other_context() const {
    Context current = nullptr;
    SLUICE_CHECKED(api_, cuCtxGetCurrent, &current);
    if (current != nullptr && current != owner_.get())
      api_.check(api_.cuCtxSynchronize(), "cuCtxSynchronize");
  }

  const Api& api_;
  Driver& driver_;
  OwningContext owner_;
  std::optional<CurrentContext> current_;
  Stream stream_;
  bool is_busy_ = false;
  std::deque<Event> events_;  // of the marks after passed_
  Mark passed_ = 0;
};

class CudaDriver final : public Driver {
 public:
  explicit CudaDriver(void* handle) : api_(handle) {}

  std::optional<Place> locate(const void* address, void* stream) override {
    if (api_.cuPointerGetAttributes == nullptr) return std::nullopt;
    const Attributes found(api_, address);
    if (means_no_gpu_memory(found.result)) return std::nullopt;
    api_.check(found.result, "cuPointerGetAttributes");
    if (found.memory_type != device_memory && found.is_managed == 0) return std::nullopt;
    require_all_calls();
    // A default stream is that of the thread's context, which need not be the buffer's.
    Context current = nullptr;
    if (stream != nullptr && address_of(stream) <= per_thread_stream)
      SLUICE_CHECKED(api_, cuCtxGetCurrent, &current);
    return Place{this, current != nullptr ? current : found.context, found.device, stream};
  }

  std::unique_ptr<Queue> open(const Place& place) override {
    return std::make_unique<CudaQueue>(api_, place);
  }

  void wait_for_stream(void* stream) override {
    require_all_calls();
    SLUICE_CHECKED(api_, cuStreamSynchronize, stream);
  }

  bool is_pinned(const std::byte* pages) noexcept override {
    const Attributes found(api_, pages);
    return found.result == success && found.memory_type == host_memory;
  }

  // The context that pinned them may be gone, and its pins with it, so the driver is asked again.
  void unpin(const std::byte* pages) noexcept override {
    const Attributes found(api_, pages);
    auto* start = const_cast<std::byte*>(pages);
    try {
      if (found.result == success && found.memory_type == host_memory) {
        const OwningContext owner(api_, found.context, found.device);
        const CurrentContext current(api_, owner.get());
        SLUICE_CHECKED(api_, cuMemHostUnregister, start);
        return;
      }
    } catch (const std::exception&) {
      // The thread's own context is the last chance.
    }
    std::ignore = api_.cuMemHostUnregister(start);
  }

 private:
  static bool means_no_gpu_memory(Result result) {
    return result == not_initialized || result == deinitialized || result == stub_library ||
           result == no_device || result == invalid_context || result == invalid_value;
  }

  void require_all_calls() const {
    if (api_.missing != nullptr)
      fail(ErrorCode::gpu, "the CUDA driver lacks {}: Sluice needs that of CUDA 11 or later",
           api_.missing);
  }

  Api api_;
};

#undef SLUICE_CHECKED

}  // namespace
}  // namespace cuda

Driver* loaded_cuda_driver() {
  void* handle = dlopen(cuda::library, RTLD_NOW | RTLD_NOLOAD);
  if (handle == nullptr) return nullptr;
  // It has nothing to destroy, so a stream that is a static object can still use it.
  static cuda::CudaDriver driver(handle);
  return &driver;
}

}  // namespace sluice::stream::gpu
