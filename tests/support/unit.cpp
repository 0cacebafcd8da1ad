#include "tests/support/unit.hpp"

#include <rapidcheck.h>

#include "control/rendezvous/contact.hpp"

namespace sluice::test {

void for_all(const std::function<void()>& property) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread. A seed of the user's wins.
  setenv("RC_PARAMS", "seed=1 max_success=1000", 0);
  EXPECT_TRUE(rc::check([&] { property(); }));
}

std::uint64_t pick(std::uint64_t low, std::uint64_t high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

void ensure(bool condition, const char* claim) {
  if (!condition) RC_FAIL(claim);
}

testing::AssertionResult fails_with(ErrorCode code, std::string_view part,
                                    const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    const bool as_expected =
        error.code() == code && std::string_view(error.what()).find(part) != std::string_view::npos;
    return testing::AssertionResult(as_expected) << to_string(error.code()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

ScratchFolder::ScratchFolder()
    : path_(std::filesystem::temp_directory_path() / ("sluice-" + control::random_name())) {
  create_directory(path_);
}

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs at these moments.
ScopedVariable::ScopedVariable(const char* name, const char* value) : name_(name) {
  EXPECT_EQ(setenv(name, value, 1), 0);
}

ScopedVariable::~ScopedVariable() { EXPECT_EQ(unsetenv(name_), 0); }
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace sluice::test
