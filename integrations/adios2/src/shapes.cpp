#include "shapes.hpp"

namespace sluice::adios {

DimsView Shapes::for_put(const core::VariableBase& array, DimsView shape, Writer& writer) {
  Entry& entry = entries_[array.m_Name];
  entry.variable = &array;
  entry.latest.assign(shape.begin(), shape.end());
  if (!std::exchange(entry.in_step, true)) entry.staged = entry.latest;
  // Sluice refuses another number of dimensions, and says why.
  if (entry.staged == entry.latest || entry.staged.size() != shape.size()) return shape;

  for (std::size_t d = 0; d < shape.size(); ++d)
    entry.staged[d] = std::max(entry.staged[d], shape[d]);
  writer.reshape(array.m_Name, entry.staged);
  return entry.staged;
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
  std::erase_if(entries_, [](const auto& named) { return !named.second.in_step; });
  for (auto& named : entries_) named.second.in_step = false;
}

}  // namespace sluice::adios
