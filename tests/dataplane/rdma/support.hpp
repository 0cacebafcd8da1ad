#pragma once

#include <gtest/gtest.h>
#include <sys/resource.h>

#include "tools/conformance/reader.hpp"

namespace sluice::test {

using conformance::CheckedRead;
using conformance::KiB;
using conformance::MiB;
using conformance::Pair;
using conformance::TestSubject;
using plugin::Failure;
using plugin::Finding;

inline TestSubject rdma_plane(plugin::Config config = {}) {
  config.network_interface = "lo";
  return {host::load_plane("rdma", {SLUICE_PLANE_DIR}), std::move(config)};
}

inline std::vector<Finding> findings_of(conformance::PlaneWriter& writer) {
  return writer.with_plane([](host::Plane& plane) { return plane.describe(); });
}

inline std::vector<std::string> subjects(const std::vector<Finding>& findings,
                                         std::uint32_t verdict) {
  std::vector<std::string> found;
  for (const Finding& finding : findings)
    if (finding.verdict == verdict) found.push_back(finding.subject);
  return found;
}

// The detail and advice of the findings about `subject`.
inline std::string said_of(const std::vector<Finding>& findings, std::string_view subject) {
  std::string text;
  for (const Finding& finding : findings)
    if (finding.subject == subject) text += finding.detail + "; " + finding.advice;
  return text;
}

inline std::string choice_of(const TestSubject& subject) {
  conformance::PlaneWriter writer(subject);
  return subjects(findings_of(writer), SLUICE_FINDING_CHOSEN).at(0);
}

inline std::optional<Failure> failure_to_open(const TestSubject& subject) {
  return conformance::failure_of([&] { const conformance::PlaneWriter writer(subject); });
}

inline testing::AssertionResult mentions(std::string_view text,
                                         std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts)
    if (text.find(part) == std::string_view::npos)
      return testing::AssertionFailure() << "'" << part << "' is not in: " << text;
  return testing::AssertionSuccess();
}

inline testing::AssertionResult failed_with(const std::optional<Failure>& failure,
                                            sluice_status status,
                                            std::initializer_list<std::string_view> parts) {
  if (!failure) return testing::AssertionFailure() << "it did not fail";
  if (failure->status() != status)
    return testing::AssertionFailure()
           << "it failed with " << conformance::name_of(failure->status()) << ": "
           << failure->what();
  return mentions(failure->what(), parts);
}

// To 64 KiB, which any hard limit allows.
inline void lower_locked_memory_limit() {
  rlimit limit{};
  ASSERT_EQ(getrlimit(RLIMIT_MEMLOCK, &limit), 0);
  limit.rlim_cur = 64 * KiB;
  ASSERT_EQ(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
}

// Sets environment variables, and unsets them again.
class Variables {
 public:
  Variables(std::initializer_list<std::pair<const char*, const char*>> settings) {
    for (const auto& [name, value] : settings) {
      EXPECT_EQ(setenv(name, value, 1), 0);  // NOLINT(concurrency-mt-unsafe): no thread reads them.
      names_.push_back(name);
    }
  }
  Variables(const Variables&) = delete;
  Variables& operator=(const Variables&) = delete;
  ~Variables() {
    for (const char* name : names_) unsetenv(name);  // NOLINT(concurrency-mt-unsafe)
  }

 private:
  std::vector<const char*> names_;
};

using Names = std::vector<std::string>;

// For the names of parameterised tests.
inline std::string as_identifier(const testing::TestParamInfo<const char*>& info) {
  std::string name = info.param;
  std::replace(name.begin(), name.end(), ';', '_');
  return name;
}

}  // namespace sluice::test
