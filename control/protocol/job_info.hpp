#pragma once

#include <unistd.h>

#include <cerrno>

#include "control/protocol/wire.hpp"
#include "runtime/shared_memory.hpp"

namespace sluice::control {

// Who is at one end of a stream.
struct Job {
  std::string program;
  std::string host;
  std::int64_t pid = 0;
  int ranks = 0;

  static Job this_one(int ranks) {
    return {program_invocation_short_name, host_name(), getpid(), ranks};
  }

  static Job from(const wire::Job& job) {
    return {job.program()->str(), job.host()->str(), job.pid(), job.ranks()};
  }

  wire::Offset<wire::Job> add_to(wire::Builder& builder) const {
    const auto program_text = builder.CreateString(program);
    return wire::CreateJob(builder, program_text, builder.CreateString(host), pid, ranks);
  }

  [[nodiscard]] std::string describe() const {
    return fmt::format("{}, pid {} on {}", program, pid, host);
  }
};

}  // namespace sluice::control
