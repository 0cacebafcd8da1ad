#include "step_variables.hpp"

namespace sluice::adios {

void StepVariables::show(const Reader& reader) {
  if (version_ == reader.variables_version() && reuse(reader)) return;
  clear();
  for (const Variable& source : reader.variables()) {
    const Tag tag = parse_tag(source.tag);
    if (source.auxiliary || tag.statistics) continue;
    StreamVariable variable(reader, source, tag, column_major_);
    variable.refresh(reader);
    core::VariableBase& defined = define(source, tag);
    variable.present(defined);
    // Without it, Count() knows nothing of a block selection.
    defined.m_Engine = &engine_;
    variables_.emplace(&defined, std::move(variable));
  }
  version_ = reader.variables_version();
}

// False if the program has removed any of them.
bool StepVariables::reuse(const Reader& reader) {
  std::size_t reused = 0;
  for (const auto& entry : engine_.m_IO.GetVariables()) {
    core::VariableBase& defined = *entry.second;
    const auto found = variables_.find(&defined);
    if (defined.m_Engine != &engine_ || found == variables_.end()) continue;
    found->second.refresh(reader);
    found->second.present(defined);
    ++reused;
  }
  return reused == variables_.size();
}

// Engine::RemoveCreatedVars would follow pointers to variables that the program has removed.
void StepVariables::clear() {
  const core::VarMap& defined = engine_.m_IO.GetVariables();
  for (const auto& entry : variables_) {
    const std::string& name = entry.second.name();
    const auto found = defined.find(name);
    if (found != defined.end() && found->second->m_Engine == &engine_)
      engine_.m_IO.RemoveVariable(name);
  }
  variables_.clear();
  version_.reset();
}

const StreamVariable* StepVariables::find(const core::VariableBase& variable) const noexcept {
  const auto found = variables_.find(&variable);
  return variable.m_Engine != &engine_ || found == variables_.end() ? nullptr : &found->second;
}

core::VariableBase& StepVariables::define(const Variable& source, const Tag& tag) {
  core::VariableBase* defined = nullptr;
  visit_type(shown_type(source.type), [&]<class T>(std::type_identity<T>) {
    defined = &engine_.m_IO.DefineVariable<T>(source.name);
  });
  if (defined != nullptr) return *defined;
  core::VariableStruct& records =
      engine_.m_IO.DefineStructVariable(source.name, struct_definition(source, tag));
  if (const auto known = read_as_.find(source.name); known != read_as_.end())
    records.m_ReadStructDefinition = known->second;
  return records;
}

void StepVariables::keep_read_definition(const core::VariableStruct& variable) {
  read_as_[variable.m_Name] = variable.m_ReadStructDefinition;
}

// An element that ADIOS2 has no type for, and whose fields are unknown, is a struct of bytes.
core::StructDefinition& StepVariables::struct_definition(const Variable& source, const Tag& tag) {
  core::StructDefinition*& known = structs_[{source.type.size, source.tag}];
  if (known != nullptr) return *known;
  const Tag::Record record = tag.record.value_or(
      Tag::Record{"opaque", {{"bytes", 0, adios2::DataType::UInt8, source.type.size}}});
  core::StructDefinition& definition = engine_.m_IO.DefineStruct(record.name, source.type.size);
  for (const Tag::Field& field : record.fields)
    definition.AddField(field.name, field.offset, field.type, field.elements);
  return *(known = &definition);
}

}  // namespace sluice::adios
