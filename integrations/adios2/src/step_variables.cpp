#include "step_variables.hpp"

#include "statistics.hpp"

namespace sluice::adios {

void StepVariables::show(const Reader& reader) {
  const Contents contents = reader.contents();
  std::vector<std::string> changed = contents.variables_changed_since(shown_);
  for (std::size_t i = 0, count = changed.size(); i < count; ++i)
    if (const std::string_view array = array_with_statistics(changed[i]); !array.empty())
      changed.emplace_back(std::string(array));
  for (const std::string& name : changed) remove(name);
  if (std::exchange(is_half_shown_, true) || !reuse(reader)) {
    clear();
    changed = contents.variables_changed_since({});
  }
  for (const std::string& name : changed)
    if (const auto source = contents.find_variable(name); source && !by_name_.contains(name))
      add(reader, *source);
  shown_ = contents;
  is_half_shown_ = false;
}

void StepVariables::add(const Reader& reader, const VariableInfo& source) {
  const Tag tag = parse_tag(std::string(source.tag()));
  if (source.auxiliary() || tag.statistics) return;
  StreamVariable variable(reader, source, tag, column_major_);
  variable.refresh(reader);
  core::VariableBase& defined = define(source, tag);
  variable.present(defined);
  // Without it, Count() knows nothing of a block selection.
  defined.m_Engine = &engine_;
  by_name_.emplace(source.name(), &defined);
  variables_.insert_or_assign(&defined, std::move(variable));
}

// Engine::RemoveCreatedVars would follow pointers to variables that the program has removed.
void StepVariables::remove(const std::string& name) {
  const auto own = by_name_.extract(name);
  if (!own) return;
  variables_.erase(own.mapped());
  const core::VarMap& defined = engine_.m_IO.GetVariables();
  if (const auto found = defined.find(name);
      found != defined.end() && found->second->m_Engine == &engine_)
    engine_.m_IO.RemoveVariable(name);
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

void StepVariables::clear() {
  while (!by_name_.empty()) remove(std::string(by_name_.begin()->first));
  shown_ = {};
}

const StreamVariable* StepVariables::find(const core::VariableBase& variable) const noexcept {
  const auto found = variables_.find(&variable);
  return variable.m_Engine != &engine_ || found == variables_.end() ? nullptr : &found->second;
}

core::VariableBase& StepVariables::define(const VariableInfo& source, const Tag& tag) {
  core::VariableBase* defined = nullptr;
  visit_type(shown_type(source.type()), [&]<class T>(std::type_identity<T>) {
    defined = &engine_.m_IO.DefineVariable<T>(source.name());
  });
  if (defined != nullptr) return *defined;
  core::VariableStruct& records =
      engine_.m_IO.DefineStructVariable(source.name(), struct_definition(source, tag));
  if (const auto known = read_as_.find(source.name()); known != read_as_.end())
    records.m_ReadStructDefinition = known->second;
  return records;
}

void StepVariables::keep_read_definition(const core::VariableStruct& variable) {
  read_as_[variable.m_Name] = variable.m_ReadStructDefinition;
}

// An element that ADIOS2 has no type for, and whose fields are unknown, is a struct of bytes.
core::StructDefinition& StepVariables::struct_definition(const VariableInfo& source,
                                                         const Tag& tag) {
  core::StructDefinition*& known = structs_[{source.type().size, std::string(source.tag())}];
  if (known != nullptr) return *known;
  const Tag::Record record = tag.record.value_or(
      Tag::Record{"opaque", {{"bytes", 0, adios2::DataType::UInt8, source.type().size}}});
  core::StructDefinition& definition = engine_.m_IO.DefineStruct(record.name, source.type().size);
  for (const Tag::Field& field : record.fields)
    definition.AddField(field.name, field.offset, field.type, field.elements);
  return *(known = &definition);
}

}  // namespace sluice::adios
