#include "shapes.hpp"

namespace sluice::adios {
namespace {

// Sluice refuses a block with another number of dimensions, or whose end wraps round.
void grow_to_hold(Dims& shape, DimsView start, DimsView count) {
  if (start.size() != shape.size() || count.size() != shape.size()) return;
  for (std::size_t d = 0; d < shape.size(); ++d) shape[d] = std::max(shape[d], start[d] + count[d]);
}

// Whether `staged` need not grow for this shape and block.
bool holds(DimsView staged, DimsView shape, const Layout& block) {
  const DimsView start = block.start();
  const DimsView count = block.count();
  bool all =
      staged.size() == shape.size() && start.size() == shape.size() && count.size() == shape.size();
  for (std::size_t d = 0; all && d < shape.size(); ++d)
    all = std::max(shape[d], start[d] + count[d]) <= staged[d];
  return all;
}

}  // namespace

DimsView Shapes::for_put(const core::VariableBase& array, Layout& layout, Writer& writer) {
  const DimsView shape = layout.shape(array.m_Shape);
  if (last_ == nullptr || last_->first != array.m_Name)
    last_ = &*entries_.try_emplace(array.m_Name).first;
  Entry& entry = last_->second;
  entry.variable = &array;
  if (entry.in_step && std::ranges::equal(shape, entry.latest) &&
      holds(entry.staged, shape, layout))
    return entry.staged;

  entry.latest.assign(shape.begin(), shape.end());
  wanted_ = entry.latest;
  if (!array.IsConstantDims()) grow_to_hold(wanted_, layout.start(), layout.count());
  if (!std::exchange(entry.in_step, true)) entry.staged = wanted_;
  // Sluice refuses another number of dimensions, and says why.
  if (entry.staged.size() != wanted_.size()) return wanted_;

  for (std::size_t d = 0; d < wanted_.size(); ++d)
    wanted_[d] = std::max(wanted_[d], entry.staged[d]);
  if (wanted_ != entry.staged) {
    writer.reshape(array.m_Name, wanted_);
    entry.staged = wanted_;
  }
  return wanted_;
}

void Shapes::settle(const core::IO& io, Layout& layout, Writer& writer) {
  const core::VarMap& defined = io.GetVariables();
  for (const auto& [name, entry] : entries_) {
    if (!entry.in_step) continue;
    const auto found = defined.find(name);
    const bool alive = found != defined.end() && found->second.get() == entry.variable &&
                       found->second->m_Shape.size() == entry.latest.size();
    const DimsView shape = alive ? layout.shape(found->second->m_Shape) : DimsView(entry.latest);
    if (!std::ranges::equal(shape, entry.staged)) writer.reshape(name, shape);
  }
}

void Shapes::end_step() {
  last_ = nullptr;
  std::erase_if(entries_, [](const auto& named) { return !named.second.in_step; });
  for (auto& named : entries_) named.second.in_step = false;
}

}  // namespace sluice::adios
