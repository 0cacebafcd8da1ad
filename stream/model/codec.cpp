#include "stream/model/codec.hpp"

#include <algorithm>

namespace sluice::stream {
namespace {

bool is_consistent(const Attribute& attribute) {
  if (!is_valid(attribute.type)) return false;
  if (attribute.type == string_type)
    return attribute.data.empty() && (attribute.is_list || attribute.strings.size() == 1);
  return attribute.strings.empty() && attribute.data.size() % attribute.type.size == 0 &&
         (attribute.is_list || attribute.data.size() == attribute.type.size);
}

}  // namespace

void Slabs::clear() {
  slabs.clear();
  extents.clear();
  cuts.clear();
}

void Slabs::open(std::size_t rank, std::uint16_t chunk, std::uint64_t offset,
                 std::size_t dimensions) {
  slabs.emplace_back(offset, static_cast<std::uint32_t>(rank),
                     static_cast<std::uint32_t>(slabs.size() + cuts.size()),
                     static_cast<std::uint32_t>(extents.size()), chunk,
                     static_cast<std::uint16_t>(dimensions));
}

void Slabs::append(std::size_t rank, const wire::Variable& share) {
  const auto blocks_before = static_cast<std::uint32_t>(slabs.size() + cuts.size());
  const auto extents_before = static_cast<std::uint32_t>(extents.size());
  for (const wire::Slab& slab : wire::items(share.slabs()))
    slabs.emplace_back(slab.offset(), static_cast<std::uint32_t>(rank),
                       blocks_before + slab.first_block(), extents_before + slab.first_extent(),
                       slab.chunk(), slab.dimensions());
  std::ranges::copy(wire::items(share.extents()), std::back_inserter(extents));
  std::ranges::copy(wire::items(share.cuts()), std::back_inserter(cuts));
}

ByteView encode_variable(wire::Builder& builder, std::string_view name, const Signature& signature,
                         const Slabs& slabs) {
  wire::reuse(builder);
  const wire::Type type = to_wire(signature.type);
  const auto text = builder.CreateString(name);
  const auto shape = builder.CreateVector(signature.shape.data(), signature.shape.size());
  const auto tag = signature.tag.empty() ? 0 : builder.CreateString(signature.tag);
  const auto slab_list = wire::add_structs(builder, slabs.slabs);
  const auto extents = wire::add_list(builder, slabs.extents);
  const auto cuts = wire::add_list(builder, slabs.cuts);
  return wire::finish(
      builder, wire::CreateVariable(builder, text, static_cast<std::uint8_t>(signature.kind), &type,
                                    shape, tag, signature.auxiliary, slab_list, extents, cuts));
}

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
  return wire::finish_as_copy(
      builder, wire::CreateAttribute(builder, name, &type, attribute.is_list, data, strings));
}

Bytes encode_removal(std::string_view name) {
  require_name(name);
  wire::Builder builder;
  return wire::finish_as_copy(builder, wire::CreateAttribute(builder, builder.CreateString(name)));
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
