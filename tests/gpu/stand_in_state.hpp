// What the stand-in for libcuda.so.1 knows. It takes every liberty that the real driver may:
// the processor faults on device memory, and queued work runs only when it is waited for.
#pragma once

#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "tests/gpu/program_api.hpp"

namespace sluice::stream::gpu::cuda::stand_in {

inline constexpr Result invalid_device = 101;
inline constexpr Result invalid_handle = 400;
inline constexpr Result context_is_destroyed = 709;
inline constexpr Result already_registered = 712;
inline constexpr Result not_registered = 713;
inline constexpr Result not_supported = 801;

inline constexpr std::byte poison{0xdb};

// For what the real driver would answer with wrong bytes or a crash.
[[noreturn]] inline void misuse(const char* what) {
  std::fprintf(stderr, "CUDA stand-in: %s\n", what);
  std::abort();
}

inline void require(bool condition, Result otherwise) {
  if (!condition) throw otherwise;
}

struct DeviceContext {
  int device;
  int references = 0;
  bool is_active = false;
};

struct Allocation {
  std::size_t size;
  DeviceContext* context;
  bool is_managed;
  bool is_from_pool;
  std::vector<std::byte> bytes;
};

struct Registration {
  std::size_t size;
  DeviceContext* context;
  unsigned flags;
  bool is_shared;
  std::shared_ptr<int> users = std::make_shared<int>();  // each pending copy has a reference
};

struct WorkQueue {
  void run_until(std::uint64_t count) {
    for (; done < count; ++done, work.pop_front()) work.front()();
  }
  [[nodiscard]] std::uint64_t queued() const { return done + work.size(); }

  DeviceContext* context;
  std::deque<std::function<void()>> work{};
  std::uint64_t done = 0;
};

struct EventState {
  DeviceContext* context;
  std::shared_ptr<WorkQueue> queue{};
  std::uint64_t position = 0;
};

// The entry of the range that holds an address, or null.
template <class Ranges>
auto* range_with(Ranges& ranges, Address address) {
  auto after = ranges.upper_bound(address);
  const bool found = after != ranges.begin() && address - (--after)->first < after->second.size;
  return found ? &*after : nullptr;
}

struct State {
  static inline thread_local std::vector<DeviceContext*> stack;

  DeviceContext& current() {
    require(!stack.empty(), invalid_context);
    require(stack.back()->is_active, context_is_destroyed);
    return *stack.back();
  }

  DeviceContext& primary(int device) {
    require(device >= 0 && device < std::ssize(contexts), invalid_device);
    return contexts.at(device);
  }

  std::shared_ptr<WorkQueue> queue(Stream stream) {
    const auto handle = reinterpret_cast<Address>(stream);
    if (handle > per_thread_stream) {
      if (!streams.contains(stream)) misuse("a stream that does not exist");
      return streams.at(stream);
    }
    const auto thread =
        handle == per_thread_stream ? std::this_thread::get_id() : std::thread::id();
    std::shared_ptr<WorkQueue>& own = default_streams[{&current(), thread}];
    if (!own) own = std::make_shared<WorkQueue>(WorkQueue{&current()});
    return own;
  }

  void for_each_queue(const std::function<void(WorkQueue&)>& visit) {
    for (const auto& [handle, each] : streams) visit(*each);
    for (const auto& [owner, each] : default_streams) visit(*each);
  }

  EventState& event(Event handle) {
    if (!events.contains(handle)) misuse("an event that does not exist");
    return events.at(handle);
  }

  void* new_handle() { return reinterpret_cast<void*>(last_handle += 16); }

  std::mutex mutex;
  pid_t started_by = 0;
  std::array<DeviceContext, 2> contexts{{{0}, {1}}};
  std::map<Address, Allocation> allocations;
  std::map<Address, Registration> registrations;
  std::map<Stream, std::shared_ptr<WorkQueue>> streams;
  std::map<std::pair<DeviceContext*, std::thread::id>, std::shared_ptr<WorkQueue>> default_streams;
  std::map<Event, EventState> events;
  Address last_handle = 0;

  std::map<std::string, std::int64_t> counts;
  std::string failing_call;
  int successes_left = 0;
  Result failure = success;
  bool pins_only_private = false;
};

// Never destroyed, like a driver's.
inline State& state() {
  static auto* const all = new State;
  return *all;
}

// The body of a call. A forked child cannot use what its parent started.
inline Result serve(const std::string& symbol, const std::function<void(State&)>& body) try {
  State& all = state();
  const std::lock_guard lock(all.mutex);
  const std::string call = symbol.substr(0, symbol.find('_'));
  ++all.counts[call];
  if (call == all.failing_call && all.successes_left-- <= 0) return all.failure;
  if (call == "cuInit" && all.started_by == 0) all.started_by = getpid();
  require(all.started_by == getpid(), not_initialized);
  body(all);
  return success;
} catch (const Result result) {
  return result;
}

#define SLUICE_DECLARE(name, suffix, ...) extern "C" Result name##suffix(__VA_ARGS__);
SLUICE_CUDA_CALLS(SLUICE_DECLARE)
SLUICE_PROGRAM_CALLS(SLUICE_DECLARE)
#undef SLUICE_DECLARE

}  // namespace sluice::stream::gpu::cuda::stand_in
