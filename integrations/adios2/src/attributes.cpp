#include "attributes.hpp"

#include <cstring>

namespace sluice::adios {
namespace {

Attribute stream_attribute(const core::AttributeBase& source) {
  Attribute attribute{source.m_Name, stream_type(source.m_Type), !source.m_IsSingleValue};
  visit_type(attribute.type, [&]<class T>(std::type_identity<T>) {
    const auto& typed = static_cast<const core::Attribute<T>&>(source);
    const std::span<const T> elements =
        attribute.is_list ? std::span(typed.m_DataArray) : std::span(&typed.m_DataSingleValue, 1);
    if constexpr (std::is_same_v<T, std::string>) {
      attribute.strings.assign(elements.begin(), elements.end());
    } else {
      const std::span<const std::byte> bytes = std::as_bytes(elements);
      attribute.data.assign(bytes.begin(), bytes.end());
    }
  });
  return attribute;
}

bool same_content(const Attribute& a, const Attribute& b) {
  return a.type == b.type && a.is_list == b.is_list && a.data == b.data && a.strings == b.strings;
}

// `data` comes from operator new, so it is aligned for every element type.
template <class T>
std::span<const T> elements_of(const Attribute& attribute) {
  if constexpr (std::is_same_v<T, std::string>)
    return attribute.strings;
  else
    return {reinterpret_cast<const T*>(attribute.data.data()), attribute.data.size() / sizeof(T)};
}

template <class T>
void define_attribute(core::IO& io, const Attribute& attribute, bool as_list) {
  const std::span<const T> elements = elements_of<T>(attribute);
  if (as_list)
    io.DefineAttribute<T>(attribute.name, elements.data(), elements.size(), "", "/", true);
  else
    io.DefineAttribute<T>(attribute.name, elements.front(), "", "/", true);
}

// Redefining throws if the type has changed or the old one is not modifiable, so that goes first.
void replace_attribute(core::IO& io, const Attribute& attribute) {
  io.RemoveAttribute(attribute.name);
  const bool known = visit_type(attribute.type, [&]<class T>(std::type_identity<T>) {
    define_attribute<T>(io, attribute, attribute.is_list);
  });
  if (!known) define_attribute<std::uint8_t>(io, attribute, true);
}

}  // namespace

void AttributeSender::note_change(const std::string& name) noexcept try {
  changed_.insert(name);
} catch (const std::bad_alloc&) {
  knows_changes_ = false;
}

void AttributeSender::send(const core::IO& io, Writer& writer) {
  const core::AttrMap& current = io.GetAttributes();
  if (!knows_changes_) send_definitions(io, writer);
  for (; !changed_.empty(); changed_.erase(changed_.begin()))
    if (const auto found = current.find(*changed_.begin()); found != current.end())
      send_if_changed(*found->second, writer);
  if (current.size() == sent_.size()) return;

  std::erase_if(sent_, [&](const auto& entry) {
    if (current.contains(entry.first)) return false;
    writer.remove_attribute(entry.first);
    return true;
  });
}

void AttributeSender::send_definitions(const core::IO& io, Writer& writer) {
  for (const auto& [name, source] : io.GetAttributes()) send_if_changed(*source, writer);
  knows_changes_ = true;
}

void AttributeSender::send_if_changed(const core::AttributeBase& source, Writer& writer) {
  Attribute attribute = stream_attribute(source);
  const auto sent = sent_.find(source.m_Name);
  if (sent != sent_.end() && same_content(sent->second, attribute)) return;
  writer.set_attribute(attribute);
  sent_.insert_or_assign(sent, source.m_Name, std::move(attribute));
}

void AttributeReceiver::receive(const Reader& reader, core::IO& io) {
  const Contents contents = reader.contents();
  std::vector<std::string> changed = contents.attributes_changed_since(shown_);
  const core::AttrMap& current = io.GetAttributes();
  // Those that the program has removed come back with the next change.
  if (!changed.empty() && current.size() < shown_.attribute_count())
    std::ranges::move(contents.attributes_changed_since({}), std::back_inserter(changed));
  for (const std::string& name : changed) {
    const Attribute* attribute = contents.find_attribute(name);
    const auto found = current.find(name);
    if (attribute == nullptr)
      io.RemoveAttribute(name);
    else if (found == current.end() || !same_content(stream_attribute(*found->second), *attribute))
      replace_attribute(io, *attribute);
  }
  shown_ = contents;
}

}  // namespace sluice::adios
