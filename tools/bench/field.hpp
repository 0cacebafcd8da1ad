// One rank's part of one variable of a workload.
#pragma once

#include <sluice/sluice.hpp>

#include "tools/bench/workload.hpp"

namespace sluice::tools::bench {

// In these the reader checks every element, and in the rest a sample.
inline constexpr int warm_up_steps = 5;

class Field {
 public:
  Field(const Workload& workload, const ProcessGroup& group, int number)
      : workload_(workload),
        group_(group),
        number_(number),
        name_("field" + std::to_string(number)) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  // Of the latest step.
  [[nodiscard]] std::uint64_t bytes() const { return volume(box_.count) * sizeof(double); }

  void put(Writer& writer, int step);
  void get(Reader& reader, int step);
  // After the step has ended: whether `get` found what the writer must have sent.
  [[nodiscard]] bool holds(int step) const;

 private:
  void put_particles(Writer& writer, int step);
  [[nodiscard]] Box readers_box() const;
  [[nodiscard]] bool visit_in_place(Reader& reader, int step) const;
  [[nodiscard]] double value_at(std::uint64_t index, int step) const;
  [[nodiscard]] std::uint64_t index_in_array(std::uint64_t index_in_box) const;

  const Workload& workload_;
  const ProcessGroup& group_;
  int number_;
  std::string name_;
  Dims shape_ = workload_.shape;
  Box box_;
  std::vector<double> values_;
  bool was_right_in_place_ = true;
};

}  // namespace sluice::tools::bench
