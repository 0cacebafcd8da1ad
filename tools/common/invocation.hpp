// The subcommands. Each returns whether it succeeded, or throws.
#pragma once

#include <chrono>
#include <optional>
#include <sluice/options.hpp>

#include "tools/common/process_group.hpp"

namespace sluice::tools {

using Seconds = std::chrono::duration<double>;

// What every subcommand is given.
struct Invocation {
  Options options;
  bool json = false;
  Launch launch;
};

bool probe(Invocation& invocation, Seconds time_limit);
bool check_plugin(Invocation& invocation, const std::string& file, Seconds time_limit);

bool conntest_listen(Invocation& invocation, const std::string& name, std::uint64_t max_size);
bool conntest_connect(Invocation& invocation, const std::string& name);
bool conntest_self(Invocation& invocation, std::uint64_t max_size);

bool bench_write(Invocation& invocation, const std::string& workload, const std::string& name);
bool bench_read(Invocation& invocation, const std::string& workload, const std::string& name);

bool ls(Invocation& invocation, const std::string& name, bool show_blocks);
bool watch(Invocation& invocation, const std::string& name, Seconds interval,
           std::optional<int> samples);

bool version(Invocation& invocation);

}  // namespace sluice::tools
