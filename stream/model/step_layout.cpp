#include "stream/model/step_layout.hpp"

#include "base/spelling.hpp"

namespace sluice::stream {

VariableLayout* StepLayout::find(std::string_view name) const {
  const RecordPtr* record = RecordSet(set_.get()).find(name);
  return record != nullptr ? &VariableLayout::of(**record) : nullptr;
}

VariableLayout& StepLayout::variable(std::string_view name) const {
  if (VariableLayout* found = find(name)) return *found;
  fail_to_find(name);
}

void StepLayout::fail_to_find(std::string_view name) const {
  constexpr std::size_t most_compared = 1000;
  constexpr std::size_t most_listed = 10;
  std::vector<std::string_view> names;
  for (const Record* each : RecordSet(set_.get()).members())
    if (names.size() < most_compared) names.emplace_back(each->name);
  const std::string_view shown = name.substr(0, limits::name_bytes);
  if (const std::string_view similar = nearest(name, names); resembles(name, similar))
    fail(ErrorCode::not_found, "this step has no variable '{}': did you mean '{}'?", shown,
         similar);
  const bool has_more = names.size() > most_listed;
  names.resize(std::min(names.size(), most_listed));
  fail(ErrorCode::not_found, "this step has no variable '{}'; it has {}{}", shown, listed(names),
       has_more ? ", ..." : "");
}

VariableLayout& StepLayout::variable(std::string_view name, Type type, bool is_value) const {
  VariableLayout& found = variable(name);
  const Signature& signature = found.signature();
  if ((signature.kind == Kind::value) != is_value)
    fail(ErrorCode::type_mismatch, "'{}' is a {}: read it with {}", name, to_string(signature.kind),
         is_value ? "get, get_block or view" : "value");
  if (signature.type != type)
    fail(ErrorCode::type_mismatch, "'{}' holds {}, not {}; nothing is converted", name,
         to_string(signature.type), to_string(type));
  return found;
}

const std::vector<Variable>& StepLayout::variables() {
  if (variables_) return *variables_;
  std::vector<Variable> all;
  for (const Record* record : RecordSet(set_.get()).members())
    all.push_back(VariableLayout::of(*record).decode());
  return variables_.emplace(std::move(all));
}

}  // namespace sluice::stream
