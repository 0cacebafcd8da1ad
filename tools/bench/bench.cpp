// sluice bench
#include "tools/bench/bench.hpp"

#include <sys/resource.h>

#include <cmath>

#include "base/system_error.hpp"
#include "tools/bench/workload.hpp"
#include "tools/common/json.hpp"

namespace sluice::tools {
namespace bench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Timing, seconds, bytes)

namespace {

// The group took as long as its slowest rank.
void report(const ProcessGroup& group, const Workload& workload, std::string_view side,
            const Timing& mine) {
  Timing total;
  for (const Timing& timing : gather(group, mine)) {
    total.seconds = std::max(total.seconds, timing.seconds);
    total.bytes += timing.bytes;
  }
  if (!group.is_root()) return;
  rusage usage{};
  base::checked(getrusage(RUSAGE_SELF, &usage), "getrusage");
  print_json({{"ok", true},
              {"workload", workload.name},
              {"side", side},
              {"ranks", group.size()},
              {"steps", workload.timed_steps},
              {"us_per_step", std::round(total.seconds / workload.timed_steps * 1e8) / 100},
              {"gb_per_s", std::round(total.bytes / total.seconds / 1e6) / 1000},
              {"peak_mib", usage.ru_maxrss / 1024}});
}

}  // namespace
}  // namespace bench

bool bench_write(Invocation& invocation, const std::string& workload, const std::string& name) {
  const ProcessGroup& group = invocation.launch.join("bench write " + name);
  const bench::Workload& work = bench::find_workload(workload);
  const bench::Timing timing =
      bench::write(work, name, Options(invocation.options).set("SpillLimit", "0"), group);
  if (invocation.json) bench::report(group, work, "write", timing);
  return true;
}

bool bench_read(Invocation& invocation, const std::string& workload, const std::string& name) {
  const ProcessGroup& group = invocation.launch.join("bench read " + name);
  const bench::Workload& work = bench::find_workload(workload);
  bench::report(group, work, "read", bench::read(work, name, invocation.options, group));
  return true;
}

}  // namespace sluice::tools
