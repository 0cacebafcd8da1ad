// A step's variables as a reader sees them.
#pragma once

#include "stream/model/variable_layout.hpp"

namespace sluice::stream {

class StepLayout {
 public:
  // The root of a set of variables.
  explicit StepLayout(RecordPtr set) : set_(std::move(set)) {}

  [[nodiscard]] const RecordPtr& set() const { return set_; }
  [[nodiscard]] Serial serial() const { return serial_; }
  // Null if there is none.
  [[nodiscard]] VariableLayout* find(std::string_view name) const;
  // These throw what the caller should hear.
  [[nodiscard]] VariableLayout& variable(std::string_view name) const;
  [[nodiscard]] VariableLayout& variable(std::string_view name, Type type, bool is_value) const;
  [[noreturn]] void fail_to_find(std::string_view name) const;

  // Decodes every block, the first time. Sorted by name.
  const std::vector<Variable>& variables();

 private:
  RecordPtr set_;
  Serial serial_ = next_serial();
  std::optional<std::vector<Variable>> variables_;
};

}  // namespace sluice::stream
