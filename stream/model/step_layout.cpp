#include "stream/model/step_layout.hpp"

#include <algorithm>

#include "base/spelling.hpp"
#include "stream/model/codec.hpp"

namespace sluice::stream {
namespace {

using Declarations = std::unordered_map<std::string_view, Signature>;

void declare_variables(const wire::RankLayout& layout, std::uint64_t size, Declarations& declared) {
  std::uint64_t used = 0;
  for (const wire::Variable* variable : *layout.variables()) {
    const Signature signature = signature_of(*variable);
    used += variable->name()->size() + signature.tag.size() + signature.shape.size_bytes();
    wire::require(used <= size && is_valid(signature.kind, signature.type) &&
                      signature.shape.size() <= limits::dimensions &&
                      (signature.kind == Kind::global_array || signature.shape.empty()),
                  "an impossible variable");
    const auto entry = declared.try_emplace(wire::text(variable->name()), signature).first;
    wire::require(entry->second == signature, "ranks that disagree about a variable");
  }
}

// Takes the box off the front of `extents`.
Box take_box(const Variable& variable, std::size_t dimensions, DimsView& extents) {
  const bool is_global = variable.kind == Kind::global_array;
  wire::require(2 * dimensions <= extents.size() && dimensions <= limits::dimensions &&
                    (variable.kind == Kind::local_array || dimensions == variable.shape.size()),
                "a block with the wrong dimensions");
  const DimsView start = extents.first(dimensions);
  const DimsView count = extents.subspan(dimensions, dimensions);
  extents = extents.subspan(2 * dimensions);
  for (std::size_t axis = 0; axis < dimensions; ++axis)
    wire::require(
        is_global ? fits(start[axis], count[axis], variable.shape[axis]) : start[axis] == 0,
        "a block outside its shape");
  return {{start.begin(), start.end()}, {count.begin(), count.end()}};
}

std::vector<ByteView> bodies_of(std::span<const control::RecordPtr> records) {
  std::vector<ByteView> bodies;
  for (const control::RecordPtr& record : records) bodies.emplace_back(record->body);
  return bodies;
}

}  // namespace

StepLayout::StepLayout(const control::Record& record) : StepLayout(bodies_of(record.parts)) {}

StepLayout::StepLayout(std::span<const ByteView> layouts) {
  Declarations declared;
  for (const ByteView layout : layouts)
    declare_variables(wire::verified<wire::RankLayout>(layout), layout.size(), declared);
  variables_.reserve(declared.size());
  for (const auto& [name, each] : declared)
    variables_.push_back({std::string(name),
                          each.kind,
                          each.type,
                          {each.shape.begin(), each.shape.end()},
                          {},
                          std::string(each.tag),
                          each.auxiliary});
  std::ranges::sort(variables_, {}, &Variable::name);
  details_.resize(variables_.size());
  by_name_.reserve(variables_.size());
  for (const Variable& variable : variables_) by_name_.emplace(variable.name, number_of(variable));

  std::vector<std::size_t> numbers;  // of one rank's variables
  for (const ByteView bytes : layouts) {
    const auto& layout = wire::trusted<wire::RankLayout>(bytes);
    numbers.clear();
    for (const wire::Variable* variable : *layout.variables())
      numbers.push_back(by_name_.at(wire::text(variable->name())));
    DimsView extents = wire::items(layout.extents());
    for (const wire::Block& block : wire::items(layout.blocks())) {
      wire::require(block.variable() < numbers.size(), "a block of no variable");
      Variable& variable = variables_[numbers[block.variable()]];
      Box box = take_box(variable, block.dimensions(), extents);
      const auto size = variable.type == string_type ? sizeof(wire::Text)
                                                     : byte_size(box.count, variable.type.size);
      wire::require(size && block.offset() < std::uint64_t{1} << 62, "a block of no possible size");
      details_[number_of(variable)].places.push_back({block.offset(), *size, block.chunk()});
      variable.blocks.push_back({std::move(box), static_cast<int>(texts_at_.size())});
    }
    texts_at_.push_back(layout.texts_at());
  }
}

const Variable* StepLayout::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : &variables_[found->second];
}

const Variable& StepLayout::variable(std::string_view name) const {
  if (const Variable* found = find(name)) return *found;
  constexpr std::size_t most_listed = 10;
  std::vector<std::string_view> names;
  for (const Variable& each : variables().first(std::min<std::size_t>(variables_.size(), 1000)))
    names.emplace_back(each.name);
  const std::string_view shown = name.substr(0, limits::name_bytes);
  if (const std::string_view similar = nearest(name, names); resembles(name, similar))
    fail(ErrorCode::not_found, "this step has no variable '{}': did you mean '{}'?", shown,
         similar);
  names.resize(std::min(names.size(), most_listed));
  fail(ErrorCode::not_found, "this step has no variable '{}'; it has {}{}", shown, listed(names),
       variables_.size() > most_listed ? ", ..." : "");
}

const Variable& StepLayout::variable(std::string_view name, Type type, bool is_value) const {
  const Variable& found = variable(name);
  if ((found.kind == Kind::value) != is_value)
    fail(ErrorCode::type_mismatch, "'{}' is a {}: read it with {}", name, to_string(found.kind),
         is_value ? "get, get_block or view" : "value");
  if (found.type != type)
    fail(ErrorCode::type_mismatch, "'{}' holds {}, not {}; nothing is converted", name,
         to_string(found.type), to_string(type));
  return found;
}

const BlockPlace& StepLayout::place(const Variable& variable, std::size_t block) const {
  if (block >= variable.blocks.size())
    fail(ErrorCode::not_found, "'{}' has no block {}: it has {} in this step", variable.name, block,
         variable.blocks.size());
  return details_[number_of(variable)].places[block];
}

const BlockIndex& StepLayout::index(const Variable& variable) {
  std::unique_ptr<BlockIndex>& index = details_[number_of(variable)].index;
  if (!index) index = std::make_unique<BlockIndex>(variable.blocks, variable.shape.size());
  return *index;
}

}  // namespace sluice::stream
