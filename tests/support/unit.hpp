#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <functional>
#include <sluice/error.hpp>

namespace sluice::test {

// Runs `property` on 1,000 seeded random cases, and shrinks one that fails.
void for_all(const std::function<void()>& property);
// Within a property: a number from `low` to `high`, both included.
std::uint64_t pick(std::uint64_t low, std::uint64_t high);
inline bool one_in(std::uint64_t n) { return pick(1, n) == n; }
void ensure(bool condition, const char* claim);
#define ENSURE(...) ::sluice::test::ensure(__VA_ARGS__, #__VA_ARGS__)

// Whether `call` throws this code, with a text that has this part.
testing::AssertionResult fails_with(ErrorCode code, std::string_view part,
                                    const std::function<void()>& call);

class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { remove_all(path_); }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  const char* name_;
};

}  // namespace sluice::test
