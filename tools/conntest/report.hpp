// The whole job's result of a connection test.
#pragma once

#include "tools/conntest/sides.hpp"

namespace sluice::tools::conntest {

struct PairRoute {
  int reader_rank = 0;
  Route route;  // Its plane is empty if none worked.
};

struct PlaneUse {
  std::string name;
  std::size_t routes = 0;
  std::string reason;  // why the first pair that passed it over did so
};

// Of the ranks' reads of one size over one plane.
struct SizeTiming {
  std::string plane;
  std::uint64_t bytes = 0;
  double median_seconds = 0;
  double slowest_seconds = 0;
};

struct Report {
  // The outcomes are in rank order, the readers' first. The allowed planes are DataTransport.
  Report(Side reporter, const std::vector<Outcome>& outcomes, int reader_count,
         const std::vector<std::string>& allowed_planes);

  Side side;
  int reader_ranks;
  std::optional<JobInfo> writer;
  std::optional<StageFailure> failure;
  std::vector<PairRoute> routes;
  std::vector<PlaneUse> planes;
  std::vector<SizeTiming> timings;
  std::optional<double> step_seconds;
};

void print_as_text(const Report& report);
std::string json_text_of(const Report& report);

}  // namespace sluice::tools::conntest
