// The two sides of a connection test. Both are collective, and report failures as values.
#pragma once

#include <algorithm>
#include <optional>
#include <sluice/observer.hpp>
#include <sluice/reader.hpp>

#include "tools/common/process_group.hpp"
#include "tools/conntest/bare_loop.hpp"
#include "tools/conntest/diagnosis.hpp"

namespace sluice::tools::conntest {

template <class T>
T median(std::vector<T> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

// The median time of one rank's reads of one size, over one of its routes.
struct ReadTime {
  std::string plane;
  std::uint64_t bytes = 0;
  double seconds = 0;
};

// One read of a box that lies in the writer's memory as so many runs.
struct StrideTime {
  std::uint64_t runs = 0;
  std::uint64_t bytes_a_run = 0;
  double seconds = 0;
};

// What one rank found.
struct Outcome {
  std::optional<StageFailure> failure;
  std::optional<JobInfo> writer;  // on the root
  std::vector<Route> routes;
  std::vector<ReadTime> read_times;
  std::optional<double> step_seconds;
  std::vector<StrideTime> strides;
  // For a report, on the root.
  std::string writer_probe;
  BareTime bare{"the test did not get so far"};
  std::optional<double> idle_reader_cores;
  std::optional<double> idle_writer_cores;
};

// With the text of a probe, it also offers what the reader's report needs.
std::optional<StageFailure> listen(const std::string& name, const Options& options,
                                   const ProcessGroup& group, std::uint64_t max_size,
                                   const std::string& probe);
Outcome connect(const std::string& name, const Options& options, const ProcessGroup& group,
                bool reports);

}  // namespace sluice::tools::conntest
