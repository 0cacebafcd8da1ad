// One rank of a job that a test directs. It makes the calls that arrive on a Unix socket, one JSON
// line each, and answers with the result or the error. harness/job.py is the other end.
#pragma once

#include <functional>
#include <map>
#include <sluice/cohort.hpp>
#include <string>

namespace sluice::test {

struct Role {
  std::string director;  // the socket's path
  int rank = 0;
  int size = 1;
  std::function<std::shared_ptr<Cohort>()> new_cohort;
  std::map<std::string, std::function<void()>> extra_calls;
};

// Serves calls until the director hangs up, then destroys the streams as they are. Returns the
// program's exit status.
int act(const Role& role) noexcept;

}  // namespace sluice::test
