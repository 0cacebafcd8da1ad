#include "tools/bench/workload.hpp"

#include <algorithm>
#include <sluice/sluice.hpp>

namespace sluice::tools::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int warm_up_steps = 5;
// One element in each page depends on the step, so a stale page shows.
constexpr std::uint64_t stamp_spacing = 512;
// After the warm-up, in which it checks every element, the reader checks these.
constexpr std::uint64_t sample_spacing = 16 * stamp_spacing;

const std::vector<Workload>& workloads() {
  static const Dims large{128, 256, 256};
  static const std::vector<Workload> all{
      {"bulk", large, 1, 40, Access::slabs},
      {"medium", {2, 256, 256}, 1, 2000, Access::slabs},
      {"tiny", {2, 8, 8}, 1, 2000, Access::slabs},
      {"many", {2, 8, 8}, 1000, 100, Access::slabs},
      {"transpose", large, 1, 30, Access::pencils},
      {"slice", large, 1, 40, Access::slice},
      {"inplace", large, 1, 40, Access::in_place},
  };
  return all;
}

// One rank's box of one variable.
class Field {
 public:
  Field(const Workload& workload, const Box& box, int number)
      : shape_(workload.shape),
        box_(box),
        number_(number),
        name_("field" + std::to_string(number)),
        values_(workload.access == Access::in_place ? 0 : volume(box.count)) {}

  [[nodiscard]] const std::string& name() const { return name_; }

  void put(Writer& writer, int step) {
    // A writer's slab is contiguous in the whole array.
    const std::uint64_t first = box_.start[0] * shape_[1] * shape_[2];
    const std::uint64_t spacing = step == 0 ? 1 : stamp_spacing;
    for (std::uint64_t i = (spacing - first % spacing) % spacing; i < values_.size(); i += spacing)
      values_[i] = value_at(first + i, step);
    writer.put<double>(name_, shape_, box_, values_);
  }

  void get(Reader& reader) { reader.get<double>(name_, box_, values_); }

  [[nodiscard]] bool holds(int step) const {
    const std::uint64_t spacing = step < warm_up_steps ? 1 : sample_spacing;
    for (std::uint64_t i = 0; i < values_.size(); i += spacing)
      if (values_[i] != value_at(index_in_array(i), step)) return false;
    return true;
  }

  void fill_in_place(Writer& writer, int step) const {
    std::ranges::fill(writer.allocate<double>(name_, shape_, box_), static_cast<double>(step));
  }

  // Visits the box's share of each block that it meets.
  [[nodiscard]] bool holds_in_place(Reader& reader, int step) const {
    const Variable& variable = reader.variable(name_);
    if (variable.shape != shape_) return false;
    const std::vector<Block>& blocks = variable.blocks;
    const std::uint64_t layer = shape_[1] * shape_[2];
    std::uint64_t matches = 0;
    for (std::size_t block = 0; block < blocks.size(); ++block) {
      const Box& theirs = blocks[block].box;
      const std::uint64_t begin = std::max(box_.start[0], theirs.start[0]);
      const std::uint64_t end =
          std::min(box_.start[0] + box_.count[0], theirs.start[0] + theirs.count[0]);
      if (begin >= end || volume(theirs.count) != theirs.count[0] * layer) continue;
      const std::span<const double> share =
          reader.view<double>(name_, block)
              .subspan((begin - theirs.start[0]) * layer, (end - begin) * layer);
      matches += std::count(share.begin(), share.end(), static_cast<double>(step));
    }
    return matches == volume(box_.count);
  }

 private:
  [[nodiscard]] double value_at(std::uint64_t index, int step) const {
    const double stamp = index % stamp_spacing == 0 ? 1e9 * step : 0;
    return static_cast<double>(index) + 0.5 * number_ + stamp;
  }

  [[nodiscard]] std::uint64_t index_in_array(std::uint64_t index_in_box) const {
    std::uint64_t index = 0;
    std::uint64_t stride = 1;
    for (const std::size_t axis : {2, 1, 0}) {
      index += (box_.start[axis] + index_in_box % box_.count[axis]) * stride;
      index_in_box /= box_.count[axis];
      stride *= shape_[axis];
    }
    return index;
  }

  const Dims& shape_;
  const Box& box_;
  int number_;
  std::string name_;
  std::vector<double> values_;
};

std::vector<Field> fields_of(const Workload& workload, const Box& box) {
  std::vector<Field> fields;
  fields.reserve(workload.variables);
  for (int number = 0; number < workload.variables; ++number)
    fields.emplace_back(workload, box, number);
  return fields;
}

Box readers_box(const Workload& workload, const ProcessGroup& group) {
  Box box =
      slab(workload.shape, group.rank(), group.size(), workload.access == Access::pencils ? 2 : 0);
  if (workload.access == Access::slice) {
    box.start[1] = workload.shape[1] / 2;
    box.count[1] = 1;
  }
  return box;
}

template <class Step>
Timing time_steps(const Workload& workload, const Box& box, Step take_step) {
  for (int step = 0; step < warm_up_steps; ++step) take_step(step);
  const Clock::time_point begin = Clock::now();
  for (int step = 0; step < workload.timed_steps; ++step) take_step(warm_up_steps + step);
  const auto bytes = static_cast<double>(volume(box.count) * sizeof(double));
  return {std::chrono::duration<double>(Clock::now() - begin).count(),
          bytes * workload.variables * workload.timed_steps};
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
  const Box box = slab(workload.shape, group.rank(), group.size());
  std::vector<Field> fields = fields_of(workload, box);
  Writer writer(name, options, group.new_cohort());
  const Timing timing = time_steps(workload, box, [&](int step) {
    writer.begin_step();
    for (Field& field : fields) {
      if (workload.access == Access::in_place)
        field.fill_in_place(writer, step);
      else
        field.put(writer, step);
    }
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
  const Box box = readers_box(workload, group);
  std::vector<Field> fields = fields_of(workload, box);
  Reader reader(name, options, group.new_cohort());
  const Timing timing = time_steps(workload, box, [&](int step) {
    const auto require = [&](bool right, const Field& field) {
      if (!right)
        reject(workload, field.name() + " has a wrong value in step " + std::to_string(step));
    };
    if (reader.begin_step() != StepStatus::ok)
      reject(workload, "the stream ended after " + std::to_string(step) + " steps");
    if (workload.access == Access::in_place) {
      for (const Field& field : fields) require(field.holds_in_place(reader, step), field);
      reader.end_step();
    } else {
      for (Field& field : fields) field.get(reader);
      reader.end_step();
      for (const Field& field : fields) require(field.holds(step), field);
    }
  });
  if (reader.begin_step() != StepStatus::end_of_stream)
    reject(workload, "the stream has too many steps");
  reader.close();
  return timing;
}

}  // namespace sluice::tools::bench
