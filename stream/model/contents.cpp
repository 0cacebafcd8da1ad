#include <sluice/contents.hpp>

#include "stream/model/attribute_table.hpp"
#include "stream/model/step_layout.hpp"

namespace sluice {

using stream::RecordSet;
using stream::VariableLayout;

const std::string& VariableInfo::name() const { return record_->name; }
Kind VariableInfo::kind() const { return VariableLayout::of(*record_).signature().kind; }
Type VariableInfo::type() const { return VariableLayout::of(*record_).signature().type; }
DimsView VariableInfo::shape() const { return VariableLayout::of(*record_).signature().shape; }
std::string_view VariableInfo::tag() const { return VariableLayout::of(*record_).signature().tag; }
bool VariableInfo::auxiliary() const { return VariableLayout::of(*record_).signature().auxiliary; }
std::size_t VariableInfo::block_count() const { return VariableLayout::of(*record_).block_count(); }

Block VariableInfo::block(std::size_t number) const {
  return VariableLayout::of(*record_).block(number).to_block();
}

std::optional<VariableInfo> Contents::find_variable(std::string_view name) const {
  const stream::RecordPtr* record = RecordSet(variables_.get()).find(name);
  return record != nullptr ? std::optional(VariableInfo(*record)) : std::nullopt;
}

VariableInfo Contents::variable(std::string_view name) const {
  if (std::optional<VariableInfo> found = find_variable(name)) return std::move(*found);
  stream::StepLayout(variables_).fail_to_find(name);
}

const Attribute* Contents::find_attribute(std::string_view name) const {
  return stream::find_attribute(RecordSet(attributes_.get()), name);
}

std::size_t Contents::attribute_count() const { return RecordSet(attributes_.get()).size(); }

std::vector<std::string> Contents::variables_changed_since(const Contents& earlier) const {
  return RecordSet(variables_.get()).changed_since(RecordSet(earlier.variables_.get()));
}

std::vector<std::string> Contents::attributes_changed_since(const Contents& earlier) const {
  return RecordSet(attributes_.get()).changed_since(RecordSet(earlier.attributes_.get()));
}

}  // namespace sluice
