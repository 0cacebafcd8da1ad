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

void AttributeSender::send(const core::IO& io, Writer& writer) {
  const core::AttrMap& current = io.GetAttributes();
  if (!changed_ && current.size() == sent_.size()) return;

  std::erase_if(sent_, [&](const auto& entry) {
    if (current.contains(entry.first)) return false;
    writer.remove_attribute(entry.first);
    return true;
  });
  send_definitions(io, writer);
}

void AttributeSender::send_definitions(const core::IO& io, Writer& writer) {
  for (const auto& [name, source] : io.GetAttributes()) {
    Attribute attribute = stream_attribute(*source);
    const auto sent = sent_.find(name);
    if (sent != sent_.end() && same_content(sent->second, attribute)) continue;
    writer.set_attribute(attribute);
    sent_.insert_or_assign(sent, name, std::move(attribute));
  }
  changed_ = false;
}

void AttributeReceiver::receive(const Reader& reader, core::IO& io) {
  if (version_ == reader.attributes_version()) return;

  std::erase_if(defined_, [&](const std::string& name) {
    if (reader.find_attribute(name) != nullptr) return false;
    io.RemoveAttribute(name);
    return true;
  });
  const core::AttrMap& current = io.GetAttributes();
  for (const Attribute& attribute : reader.attributes()) {
    const auto found = current.find(attribute.name);
    if (found == current.end() || !same_content(stream_attribute(*found->second), attribute))
      replace_attribute(io, attribute);
    defined_.insert(attribute.name);
  }
  version_ = reader.attributes_version();
}

}  // namespace sluice::adios
