// The stand-in's devices, contexts, streams and events, and its controls.
#include "tests/gpu/stand_in_state.hpp"

namespace sluice::stream::gpu::cuda::stand_in {
namespace {

// Allocations keep their addresses, but nothing can reach them again.
void destroy(State& all, DeviceContext& context) {
  const auto is_its_own = [&](const auto& entry) { return entry.second.context == &context; };
  const auto is_its_queue = [&](const auto& entry) { return entry.second->context == &context; };
  std::erase_if(all.allocations, is_its_own);
  std::erase_if(all.registrations, is_its_own);
  std::erase_if(all.events, is_its_own);
  std::erase_if(all.streams, is_its_queue);
  std::erase_if(all.default_streams, is_its_queue);
  context.is_active = false;
}

}  // namespace

extern "C" {

Result cuInit(unsigned flags) {
  return serve(__func__, [&](State&) { require(flags == 0, invalid_value); });
}

Result cuGetErrorName(Result result, const char** name) {
  *name = result == invalid_value ? "CUDA_ERROR_INVALID_VALUE"
          : result == 700         ? "CUDA_ERROR_ILLEGAL_ADDRESS"
                                  : nullptr;
  return *name != nullptr ? success : invalid_value;
}

Result cuDeviceGet(int* device, int ordinal) {
  return serve(__func__, [&](State& all) { *device = all.primary(ordinal).device; });
}

Result cuDeviceGetName(char* name, int size, int device) {
  return serve(__func__, [&](State& all) {
    std::snprintf(name, size, "stand-in %d, which is no GPU", all.primary(device).device);
  });
}

Result cuDevicePrimaryCtxRetain(Context* context, int device) {
  return serve(__func__, [&](State& all) {
    DeviceContext& primary = all.primary(device);
    ++primary.references;
    primary.is_active = true;
    *context = &primary;
  });
}

Result cuDevicePrimaryCtxRelease_v2(int device) {
  return serve(__func__, [&](State& all) {
    DeviceContext& primary = all.primary(device);
    require(primary.references > 0, invalid_context);
    if (--primary.references == 0) destroy(all, primary);
  });
}

Result cuDevicePrimaryCtxReset_v2(int device) {
  return serve(__func__, [&](State& all) { destroy(all, all.primary(device)); });
}

Result cuCtxGetCurrent(Context* context) {
  return serve(__func__,
               [&](State&) { *context = State::stack.empty() ? nullptr : State::stack.back(); });
}

Result cuCtxGetDevice(int* device) {
  return serve(__func__, [&](State& all) { *device = all.current().device; });
}

Result cuCtxPushCurrent_v2(Context context) {
  return serve(__func__, [&](State&) {
    require(context != nullptr, invalid_value);
    State::stack.push_back(static_cast<DeviceContext*>(context));
  });
}

Result cuCtxPopCurrent_v2(Context* context) {
  return serve(__func__, [&](State&) {
    require(!State::stack.empty(), invalid_context);
    *context = State::stack.back();
    State::stack.pop_back();
  });
}

Result cuCtxSynchronize() {
  return serve(__func__, [&](State& all) {
    const DeviceContext* context = &all.current();
    all.for_each_queue([&](WorkQueue& queue) {
      if (queue.context == context) queue.run_until(queue.queued());
    });
  });
}

Result cuStreamCreate(Stream* stream, unsigned flags) {
  return serve(__func__, [&](State& all) {
    require(flags == stream_non_blocking, not_supported);
    const auto queue = std::make_shared<WorkQueue>(WorkQueue{&all.current()});
    all.streams[*stream = all.new_handle()] = queue;
  });
}

Result cuStreamDestroy_v2(Stream stream) {
  return serve(__func__, [&](State& all) {
    all.queue(stream)->run_until(all.queue(stream)->queued());
    all.streams.erase(stream);
  });
}

Result cuStreamGetCtx(Stream stream, Context* context) {
  return serve(__func__, [&](State& all) { *context = all.queue(stream)->context; });
}

Result cuStreamSynchronize(Stream stream) {
  return serve(__func__,
               [&](State& all) { all.queue(stream)->run_until(all.queue(stream)->queued()); });
}

Result cuLaunchHostFunc(Stream stream, HostFunction function, void* argument) {
  return serve(__func__, [&](State& all) {
    all.queue(stream)->work.emplace_back([=] { function(argument); });
  });
}

Result cuEventCreate(Event* event, unsigned /*flags*/) {
  return serve(__func__, [&](State& all) {
    const EventState fresh{&all.current()};
    all.events[*event = all.new_handle()] = fresh;
  });
}

Result cuEventRecord(Event event, Stream stream) {
  return serve(__func__, [&](State& all) {
    const std::shared_ptr<WorkQueue> queue = all.queue(stream);
    require(all.event(event).context == queue->context, invalid_handle);
    all.event(event) = {queue->context, queue, queue->queued()};
  });
}

Result cuEventSynchronize(Event event) {
  return serve(__func__, [&](State& all) {
    if (const EventState& own = all.event(event); own.queue) own.queue->run_until(own.position);
  });
}

Result cuEventDestroy_v2(Event event) {
  return serve(__func__, [&](State& all) {
    all.event(event);
    all.events.erase(event);
  });
}

void stand_in_fail(const char* call, int successes, Result result) {
  const std::lock_guard lock(state().mutex);
  state().failing_call = call != nullptr ? call : "";
  state().successes_left = successes;
  state().failure = result;
}

void stand_in_pin_only_private(bool only) {
  const std::lock_guard lock(state().mutex);
  state().pins_only_private = only;
}

std::int64_t stand_in_count(const char* what) {
  State& all = state();
  const std::lock_guard lock(all.mutex);
  all.counts["events"] = std::ssize(all.events);
  std::int64_t& pending = all.counts["pending"] = 0;
  all.for_each_queue([&](WorkQueue& queue) { pending += std::ssize(queue.work); });
  std::int64_t& pinned = all.counts["pinned bytes"] = 0;
  for (const auto& [start, registration] : all.registrations) pinned += registration.size;
  return all.counts[what];
}

}  // extern "C"

}  // namespace sluice::stream::gpu::cuda::stand_in
