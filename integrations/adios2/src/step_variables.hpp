#pragma once

#include <unordered_map>

#include "stream_variable.hpp"

namespace sluice::adios {

// The variables that a reader's engine has defined in its IO. One is defined anew only when the
// stream's has changed, so a steady step allocates nothing.
class StepVariables {
 public:
  StepVariables(core::Engine& engine, bool column_major)
      : engine_(engine), column_major_(column_major) {}

  // Makes the IO show the reader's step, with every selection back at its default.
  void show(const Reader& reader);
  // Removes them from the IO.
  void clear();

  // As in SST, a program need call SetReadStructDef only before its first Get of a variable.
  void keep_read_definition(const core::VariableStruct& variable);

  // Null for a variable that the stream did not define.
  [[nodiscard]] const StreamVariable* find(const core::VariableBase& variable) const noexcept;

 private:
  void add(const Reader& reader, const VariableInfo& source);
  void remove(const std::string& name);
  bool reuse(const Reader& reader);
  core::VariableBase& define(const VariableInfo& source, const Tag& tag);
  core::StructDefinition& struct_definition(const VariableInfo& source, const Tag& tag);

  core::Engine& engine_;
  bool column_major_;
  Contents shown_;
  bool is_half_shown_ = false;  // after an exception
  // The program may remove any variable, so a key is never followed.
  std::unordered_map<const core::VariableBase*, StreamVariable> variables_;
  std::unordered_map<std::string, const core::VariableBase*> by_name_;
  // By size and tag. ADIOS2 keeps each one for good, so none is defined twice.
  std::map<std::pair<std::uint64_t, std::string>, core::StructDefinition*> structs_;
  std::map<std::string, core::StructDefinition*> read_as_;
};

}  // namespace sluice::adios
