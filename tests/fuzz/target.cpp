#include "tests/fuzz/target.hpp"

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>

namespace sluice::fuzz {

constexpr std::string_view separator = "\n--\n";

void expect(bool kept, const char* promise) {
  if (kept) return;
  std::fprintf(stderr, "Broken promise: %s\n", promise);
  std::abort();
}

std::vector<Event> events_in(Input input) {
  std::vector<Event> events;
  while (!input.empty()) {
    const std::size_t size = std::min(text_of(input).find(separator), input.size());
    if (size > 0)
      events.push_back(
          {static_cast<unsigned>(input[0]), {input.begin() + 1, input.begin() + size}});
    input = input.subspan(std::min(size + separator.size(), input.size()));
  }
  return events;
}

std::string event(unsigned kind, Input bytes) {
  return std::string(1, static_cast<char>(kind)).append(text_of(bytes)).append(separator);
}

}  // namespace sluice::fuzz

// Writes the seeds into the folder that SLUICE_FUZZ_CORPUS names, before libFuzzer reads it.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread.
  const char* const corpus = std::getenv("SLUICE_FUZZ_CORPUS");
  if (corpus == nullptr) return 0;
  int number = 0;
  for (const std::string& seed : sluice::fuzz::seeds()) {
    std::ofstream file(corpus + ("/seed-" + std::to_string(++number)), std::ios::binary);
    sluice::fuzz::expect((file << seed).flush().good(), "the corpus can be written");
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  sluice::fuzz::test_one(std::as_bytes(std::span(data, size)));
  return 0;
}
