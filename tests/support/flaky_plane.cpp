// The plane $FLAKY_WRAPS under another name. Once it has handled flaky.After bytes it maps nothing
// more, and goes wrong as flaky.Fault says. A process may have one context of it.
//
//   fail      reads scribble on their destinations, and complete with an error
//   retry     one read does so, and completes with SLUICE_RETRY
//   refuse    reads are not accepted
//   silent    reads are accepted, and complete only when the peer is disconnected
//   sleepless the same, and prepare_wait fails
//   break     the whole context fails, on either side
//   register  the writer cannot register memory
#include <dlfcn.h>
#include <sluice/plugin.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string>
#include <vector>

namespace {

struct Swallowed {
  sluice_peer* peer;
  std::uint64_t token;
};

constexpr const char* cause = "the flaky plane's cable was pulled";

const sluice_plugin* real = nullptr;
std::string fault;
std::uint64_t allowance = 0;
bool tripped = false;
std::size_t in_flight = 0;
std::vector<Swallowed> swallowed;
std::vector<sluice_completion> completed;

bool trips_on(std::uint64_t bytes) {
  tripped = tripped || bytes > allowance;
  if (!tripped) allowance -= bytes;
  return tripped;
}

// A broken context may no longer touch any destination, so it waits for the real reads.
bool is_broken() { return fault == "break" && tripped && in_flight == 0; }

sluice_status failure(sluice_error* error) {
  std::snprintf(error->text, sizeof error->text, "%s", cause);
  return SLUICE_FAILED;
}

sluice_status open_flaky(const sluice_open_args* args, sluice_context** context,
                         sluice_error* error) {
  for (const sluice_option& option : std::span(args->options, args->option_count)) {
    if (std::strcmp(option.key, "fault") == 0) fault = option.value;
    if (std::strcmp(option.key, "after") == 0) allowance = std::strtoull(option.value, nullptr, 10);
  }
  sluice_open_args without_options = *args;
  without_options.option_count = 0;
  return real->open(&without_options, context, error);
}

sluice_status register_memory(sluice_context* context, const sluice_memory* memory,
                              sluice_region** region, sluice_bytes* key, sluice_error* error) {
  if (trips_on(memory->length) && fault == "register") return failure(error);
  return real->register_memory(context, memory, region, key, error);
}

sluice_status read_flaky(sluice_context* context, const sluice_read* read, sluice_error* error) {
  const std::span segments(read->segments, read->segment_count);
  std::uint64_t bytes = 0;
  for (const sluice_segment& segment : segments) bytes += segment.length;
  if (!trips_on(bytes) || fault.empty()) {
    const sluice_status status = real->read(context, read, error);
    if (status == SLUICE_OK) ++in_flight;
    return status;
  }
  if (fault == "refuse") return failure(error);
  for (const sluice_segment& segment : segments)
    std::fill_n(static_cast<char*>(segment.destination), segment.length, '?');
  if (fault == "fail") completed.push_back({read->token, SLUICE_PEER_LOST, cause});
  if (fault == "silent" || fault == "sleepless") swallowed.push_back({read->peer, read->token});
  if (fault == "retry") {
    completed.push_back({read->token, SLUICE_RETRY, cause});
    fault.clear();
  }
  return SLUICE_OK;
}

sluice_status map(sluice_context* context, sluice_peer* peer, sluice_bytes key,
                  sluice_bytes* memory, sluice_error* error) {
  const sluice_status status = real->map(context, peer, key, memory, error);
  return status == SLUICE_OK && trips_on(memory->size) ? SLUICE_UNAVAILABLE : status;
}

void disconnect(sluice_context* context, sluice_peer* peer) {
  for (const Swallowed& read : swallowed)
    if (read.peer == peer) completed.push_back({read.token, SLUICE_CANCELED, nullptr});
  std::erase_if(swallowed, [peer](const Swallowed& read) { return read.peer == peer; });
  real->disconnect(context, peer);
}

sluice_status poll_flaky(sluice_context* context, sluice_completion* room, size_t capacity,
                         size_t* count, sluice_error* error) {
  if (is_broken()) return failure(error);
  const sluice_status status = real->poll(context, room, capacity, count, error);
  if (status != SLUICE_OK) return status;
  in_flight -= *count;
  for (; *count < capacity && !completed.empty(); completed.pop_back())
    room[(*count)++] = completed.back();
  return SLUICE_OK;
}

sluice_status prepare_wait(sluice_context* context, sluice_wait* wait, sluice_error* error) {
  if (is_broken() || !completed.empty()) return SLUICE_AGAIN;
  if (fault == "sleepless" && !swallowed.empty()) return failure(error);
  return real->prepare_wait(context, wait, error);
}

sluice_plugin flaky_table() {
  sluice_plugin table = *real;
  table.open = open_flaky;
  table.register_memory = register_memory;
  table.read = read_flaky;
  table.disconnect = disconnect;
  table.poll = poll_flaky;
  table.prepare_wait = prepare_wait;
  if (real->map != nullptr) table.map = map;
  return table;
}

}  // namespace

const sluice_plugin* sluice_plugin_v1() {
  const char* wrapped = secure_getenv("FLAKY_WRAPS");
  if (wrapped == nullptr) return nullptr;
  const std::string file = std::string(SLUICE_PLANE_DIR "/libsluice_plane_") + wrapped + ".so";
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library == nullptr ? nullptr : dlsym(library, "sluice_plugin_v1");
  if (entry == nullptr) return nullptr;
  real = reinterpret_cast<decltype(&sluice_plugin_v1)>(entry)();
  static const sluice_plugin table = flaky_table();
  return &table;
}
