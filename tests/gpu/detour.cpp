// The linker sends the tests' calls here; see --wrap in CMakeLists.txt.
#include "tests/gpu/detour.hpp"

#include <list>
#include <sluice/sluice.hpp>

#include "tests/gpu/program.hpp"

namespace sluice::test::detour {
namespace {

using stream::gpu::cuda::program::Buffer;
using stream::gpu::cuda::program::Memory;

// Each kind of memory in turn, with its stream named or not. The program's write is still pending.
struct Mirror {
  explicit Mirror(std::span<const std::byte> bytes)
      : turn(next_turn++), buffer(bytes.size(), static_cast<Memory>(turn % 3)) {
    buffer.write(bytes.data());
  }
  template <class Request>
  [[nodiscard]] Request adapted(Request request) const {
    if (turn % 2 == 1) request.gpu_stream = buffer.stream();
    return request;
  }

  static inline thread_local unsigned next_turn = 0;
  unsigned turn;
  Buffer buffer;
  const Reader* reader = nullptr;
  std::byte* out = nullptr;
};

thread_local std::list<Mirror> queued_gets;

std::list<Mirror> take_gets_of(const Reader* reader) {
  std::list<Mirror> own;
  for (auto next = queued_gets.begin(); next != queued_gets.end();)
    if (const auto get = next++; get->reader == reader) own.splice(own.end(), queued_gets, get);
  return own;
}

void complete(Reader* reader, void (*call)(Reader*)) {
  const std::list<Mirror> gets = take_gets_of(reader);
  call(reader);
  for (const Mirror& get : gets) get.buffer.read(get.out);
}

}  // namespace

#define SLUICE_WRAP(name, symbol, ...)                 \
  void real_##name(__VA_ARGS__) asm("__real_" symbol); \
  void name(__VA_ARGS__) asm("__wrap_" symbol);        \
  void name(__VA_ARGS__)

SLUICE_WRAP(put, SLUICE_SYMBOL_put, Writer* writer, const PutRequest& request,
            std::span<const std::byte> data) {
  if (!detours_over_gpu || data.empty()) return real_put(writer, request, data);
  const Mirror mirror(data);
  real_put(writer, mirror.adapted(request), mirror.buffer.span());
}

SLUICE_WRAP(get, SLUICE_SYMBOL_get, Reader* reader, const GetRequest& request,
            std::span<std::byte> out) {
  if (!detours_over_gpu || out.empty()) return real_get(reader, request, out);
  std::list<Mirror> own;
  Mirror& mirror = own.emplace_back(out);
  mirror.reader = reader;
  mirror.out = out.data();
  real_get(reader, mirror.adapted(request), mirror.buffer.span());
  queued_gets.splice(queued_gets.end(), own);
}

SLUICE_WRAP(wait, SLUICE_SYMBOL_wait, Reader* reader) { complete(reader, real_wait); }
SLUICE_WRAP(end_step, SLUICE_SYMBOL_end_step, Reader* reader) { complete(reader, real_end_step); }
SLUICE_WRAP(close, SLUICE_SYMBOL_close, Reader* reader) { complete(reader, real_close); }

SLUICE_WRAP(destroy, SLUICE_SYMBOL_destroy, Reader* reader) {
  const std::list<Mirror> dropped = take_gets_of(reader);
  real_destroy(reader);
}

}  // namespace sluice::test::detour
