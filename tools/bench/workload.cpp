#include "tools/bench/workload.hpp"

#include <algorithm>
#include <thread>

#include "tools/bench/field.hpp"

namespace sluice::tools::bench {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

const std::vector<Workload>& workloads() {
  static const Dims large{128, 256, 256};
  static const Dims eight_mib{16, 256, 256};
  static const std::vector<Workload> all{
      {"bulk", large, 1, 40, Access::slabs},
      {"medium", {2, 256, 256}, 1, 2000, Access::slabs},
      {"tiny", {2, 8, 8}, 1, 2000, Access::slabs},
      {"many", {2, 8, 8}, 1000, 100, Access::slabs},
      {"transpose", large, 1, 30, Access::pencils},
      {"slice", large, 1, 40, Access::slice},
      {"inplace", large, 1, 40, Access::in_place},
      {"chatty", {2, 16, 16}, 20, 100, Access::one_by_one, Values::noise},
      {"overlap", eight_mib, 1, 40, Access::slabs, Values::noise, 30ms},
      {"smooth", eight_mib, 1, 30, Access::slabs, Values::smooth},
      {"noise", eight_mib, 1, 30, Access::slabs, Values::noise},
      {"particles", {}, 12, 60, Access::particles, Values::noise},
  };
  return all;
}

std::vector<Field> fields_of(const Workload& workload, const ProcessGroup& group) {
  std::vector<Field> fields;
  fields.reserve(workload.variables);
  for (int number = 0; number < workload.variables; ++number)
    fields.emplace_back(workload, group, number);
  return fields;
}

template <class Step>
Timing time_steps(const Workload& workload, const std::vector<Field>& fields, Step take_step) {
  for (int step = 0; step < warm_up_steps; ++step) take_step(step);
  const Clock::time_point begin = Clock::now();
  std::uint64_t bytes = 0;
  for (int step = 0; step < workload.timed_steps; ++step) {
    take_step(warm_up_steps + step);
    bytes += fields.front().bytes() * fields.size();
  }
  return {std::chrono::duration<double>(Clock::now() - begin).count(), static_cast<double>(bytes)};
}

[[noreturn]] void reject(const Workload& workload, const std::string& what) {
  throw Error(ErrorCode::protocol, what + "; does the writer run the workload '" +
                                       std::string(workload.name) + "' too?");
}

}  // namespace

std::vector<std::string> workload_names() {
  std::vector<std::string> names;
  for (const Workload& workload : workloads()) names.emplace_back(workload.name);
  return names;
}

const Workload& find_workload(std::string_view name) {
  const auto found = std::ranges::find(workloads(), name, &Workload::name);
  if (found == workloads().end())
    throw Error(ErrorCode::not_found, "there is no workload '" + std::string(name) + "'");
  return *found;
}

Timing write(const Workload& workload, const std::string& name, const Options& options,
             const ProcessGroup& group) {
  std::vector<Field> fields = fields_of(workload, group);
  Writer writer(name, options, group.new_cohort());
  const Timing timing = time_steps(workload, fields, [&](int step) {
    writer.begin_step();
    for (Field& field : fields) field.put(writer, step);
    writer.end_step();
  });
  writer.close();
  if (const std::uint64_t lost = writer.counts().unread + writer.counts().dropped; lost != 0)
    throw Error(ErrorCode::peer_lost,
                "no reader finished " + std::to_string(lost) + " of the steps");
  return timing;
}

Timing read(const Workload& workload, const std::string& name, const Options& options,
            const ProcessGroup& group) {
  std::vector<Field> fields = fields_of(workload, group);
  Reader reader(name, options, group.new_cohort());
  const Timing timing = time_steps(workload, fields, [&](int step) {
    if (reader.begin_step() != StepStatus::ok)
      reject(workload, "the stream ended after " + std::to_string(step) + " steps");
    for (Field& field : fields) field.get(reader, step);
    reader.end_step();
    for (const Field& field : fields)
      if (!field.holds(step))
        reject(workload, field.name() + " has a wrong value in step " + std::to_string(step));
    std::this_thread::sleep_for(workload.analysis);
  });
  if (reader.begin_step() != StepStatus::end_of_stream)
    reject(workload, "the stream has too many steps");
  reader.close();
  return timing;
}

}  // namespace sluice::tools::bench
