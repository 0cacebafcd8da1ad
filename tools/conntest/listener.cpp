#include <algorithm>
#include <sluice/writer.hpp>

#include "base/random.hpp"
#include "tools/conntest/protocol.hpp"
#include "tools/conntest/sides.hpp"

namespace sluice::tools::conntest {
namespace {

// A smaller payload could ride in the step's announcement, and so test no plane.
constexpr std::uint64_t smallest_payload = 1 << 20;

void put_share(Writer& writer, const ProcessGroup& group, std::string_view variable, Dims shape,
               std::uint64_t seed) {
  shape.insert(shape.begin(), group.size());
  try {
    const std::span<std::uint64_t> row =
        writer.allocate<std::uint64_t>(variable, shape, slab(shape, group.rank(), group.size()));
    payload_pattern(seed, writer.step(), group.rank()).fill(row);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::resource_exhausted) throw;
    // The end_step that follows throws it on every rank.
  }
}

void publish_steps(Writer& writer, const ProcessGroup& group, std::uint64_t max_size,
                   std::uint64_t seed, const std::string& probe, std::optional<BareSource>& bare) {
  writer.set_attribute(max_size_attribute, max_size);
  writer.set_attribute(seed_attribute, seed);
  for (std::uint64_t step = 0; step < step_count && writer.counts().unread == 0; ++step) {
    writer.begin_step();
    const std::uint64_t size = std::max(step < first_steady_step ? max_size : 0, smallest_payload);
    if (step < idle_step)
      put_share(writer, group, payload_variable, {size / sizeof(std::uint64_t)}, seed);
    if (step == timing_step) put_share(writer, group, grid_variable, Dims(3, grid_edge), seed);
    if (step == timing_step && bare) {
      writer.put_value(probe_variable, probe);
      writer.put_value(bare_offer_variable, bare->offer());
    }
    if (step == idle_step) bare.reset();
    if (const Clocks now; step >= idle_step && step < first_ping_step && group.is_root()) {
      writer.put_value(processor_time_variable, now.processor);
      writer.put_value(wall_time_variable, now.wall);
    }
    writer.put_value(ping_variable, step);
    writer.end_step();
  }
  writer.close();
  if (writer.counts().unread + writer.counts().dropped != 0)
    throw Error(ErrorCode::peer_lost, "the reader left before the end of the test");
}

}  // namespace

std::optional<StageFailure> listen(const std::string& name, const Options& options,
                                   const ProcessGroup& group, std::uint64_t max_size,
                                   const std::string& probe) {
  const std::uint64_t seed =
      std::stoull(group.broadcast(std::to_string(base::random_value<std::uint32_t>())));
  Stage stage = Stage::control_link;
  try {
    std::optional<BareSource> bare;
    if (!probe.empty() && group.is_root())
      bare.emplace(options, max_size - max_size % smallest_size);
    Writer writer(name, with_test_queue(options), group.new_cohort());
    stage = Stage::transfer;
    publish_steps(writer, group, max_size, seed, probe, bare);
    return std::nullopt;
  } catch (const Error& error) {
    return diagnose(error, Side::writer, group.rank(), stage);
  }
}

}  // namespace sluice::tools::conntest
