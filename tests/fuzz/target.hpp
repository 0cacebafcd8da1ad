// What each fuzz target defines, and what they share.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace sluice::fuzz {

using Input = std::span<const std::byte>;

// Valid inputs to start from, made by the code that makes them for real.
std::vector<std::string> seeds();
// It catches only the exceptions that bad input is meant to cause.
void test_one(Input input);

// Aborts unless the promise is kept.
void expect(bool kept, const char* promise);

inline std::string_view text_of(Input input) {
  return {reinterpret_cast<const char*>(input.data()), input.size()};
}

// An input can be a series of events, each a byte that says what happens and the bytes for it. A
// separator, unlike a length, survives the fuzzer's insertions and deletions.
struct Event {
  unsigned kind;
  std::vector<std::byte> bytes;  // An allocation of their own, so that ASan guards both ends.
};
std::vector<Event> events_in(Input input);
std::string event(unsigned kind, Input bytes = {});

}  // namespace sluice::fuzz
