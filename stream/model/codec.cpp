#include "stream/model/codec.hpp"

namespace sluice::stream {
namespace {

bool is_consistent(const Attribute& attribute) {
  if (!is_valid(attribute.type)) return false;
  if (attribute.type == string_type)
    return attribute.data.empty() && (attribute.is_list || attribute.strings.size() == 1);
  return attribute.strings.empty() && attribute.data.size() % attribute.type.size == 0 &&
         (attribute.is_list || attribute.data.size() == attribute.type.size);
}

Bytes finished(wire::Builder& builder, wire::Offset<wire::Attribute> attribute) {
  const ByteView bytes = wire::finish(builder, attribute);
  return {bytes.begin(), bytes.end()};
}

}  // namespace

Bytes encode_attribute(const Attribute& attribute) {
  require_name(attribute.name);
  if (!is_consistent(attribute))
    fail(
        ErrorCode::invalid_argument,
        "the attribute '{}' must hold one element of a valid type, or a list of them: in `strings` "
        "if they are strings, and otherwise in `data`",
        attribute.name);
  std::uint64_t size = attribute.data.size();
  for (const std::string& text : attribute.strings) size += text.size() + 12;
  require_within(size, limits::rank_metadata_bytes, "the bytes of the attribute");

  wire::Builder builder(size + attribute.name.size() + 128);
  const auto name = builder.CreateString(attribute.name);
  const auto data = wire::add_bytes(builder, attribute.data);
  const auto strings = builder.CreateVectorOfStrings(attribute.strings);
  const wire::Type type = to_wire(attribute.type);
  return finished(builder,
                  wire::CreateAttribute(builder, name, &type, attribute.is_list, data, strings));
}

Bytes encode_removal(std::string_view name) {
  require_name(name);
  wire::Builder builder;
  return finished(builder, wire::CreateAttribute(builder, builder.CreateString(name)));
}

Attribute decode_attribute(ByteView body) {
  const auto& table = wire::verified<wire::Attribute>(body);
  wire::require(table.type() != nullptr, "an attribute with no type");
  const ByteView data = wire::bytes(table.data());
  Attribute attribute{table.name()->str(),
                      from_wire(*table.type()),
                      table.is_list(),
                      {data.begin(), data.end()},
                      {}};
  std::uint64_t text_bytes = 0;
  if (table.strings() != nullptr)
    for (const flatbuffers::String* text : *table.strings()) {
      wire::require((text_bytes += text->size()) <= body.size(), "strings that overlap");
      attribute.strings.push_back(text->str());
    }
  wire::require(is_consistent(attribute), "an inconsistent attribute");
  return attribute;
}

}  // namespace sluice::stream
