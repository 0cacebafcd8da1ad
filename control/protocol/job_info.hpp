// Who is at one end of a stream.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <sluice/observer.hpp>

#include "base/network.hpp"
#include "control/protocol/wire.hpp"

namespace sluice::control {

inline JobInfo this_job(int ranks) {
  return {program_invocation_short_name, host_name(), getpid(), ranks};
}

inline JobInfo job_from(const wire::Job& job) {
  return {job.program()->str(), job.host()->str(), job.pid(), job.ranks()};
}

inline wire::Offset<wire::Job> add_job(wire::Builder& builder, const JobInfo& job) {
  const auto program = builder.CreateString(job.program);
  return wire::CreateJob(builder, program, builder.CreateString(job.host), job.pid, job.ranks);
}

inline std::string describe(const JobInfo& job) {
  return fmt::format("{}, pid {} on {}", job.program, job.pid, job.host);
}

}  // namespace sluice::control
