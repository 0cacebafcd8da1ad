#include "tag.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>

namespace sluice::adios {
namespace {

void write_joined(std::ostream& out, Dims shape, bool column_major) {
  if (column_major) std::ranges::reverse(shape);
  const auto axis = std::ranges::find(shape, adios2::JoinedDim);
  out << " joined " << axis - shape.begin() << ' ' << shape.size();
  for (const std::uint64_t extent : shape) out << ' ' << (extent == adios2::JoinedDim ? 0 : extent);
}

Tag::Joined read_joined(std::istream& in) {
  Tag::Joined joined;
  std::size_t dimensions = 0;
  in >> joined.axis >> dimensions;
  for (std::uint64_t extent = 0; joined.shape.size() < dimensions && in >> extent;)
    joined.shape.push_back(extent);
  if (joined.axis >= dimensions) in.setstate(std::ios::failbit);
  return joined;
}

void write_record(std::ostream& out, const Tag::Record& record) {
  out << " struct " << std::quoted(record.name) << ' ' << record.fields.size();
  for (const Tag::Field& field : record.fields)
    out << ' ' << std::quoted(field.name) << ' ' << field.offset << ' '
        << std::quoted(adios2::ToString(field.type)) << ' ' << field.elements;
  if (std::ranges::count(record.fields, adios2::DataType::LongDouble, &Tag::Field::type) > 0)
    out << " long-double " << LDBL_MANT_DIG;
}

Tag::Record read_record(std::istream& in) {
  Tag::Record record;
  std::size_t fields = 0;
  in >> std::quoted(record.name) >> fields;
  while (in && record.fields.size() < fields) {
    Tag::Field& field = record.fields.emplace_back();
    std::string type;
    in >> std::quoted(field.name) >> field.offset >> std::quoted(type) >> field.elements;
    field.type = adios2::helper::GetDataTypeFromString(type);
  }
  return record;
}

}  // namespace

Tag::Record record_of(const core::StructDefinition& definition) {
  Tag::Record record{.name = definition.StructName()};
  for (std::size_t i = 0; i < definition.Fields(); ++i)
    record.fields.push_back(
        {definition.Name(i), definition.Offset(i), definition.Type(i), definition.ElementCount(i)});
  return record;
}

std::string tag_text(const core::VariableBase& variable, bool column_major) {
  const bool reversed = column_major && variable.m_Count.size() > 1;
  const bool local_value = variable.m_ShapeID == adios2::ShapeID::LocalValue;
  const bool joined = variable.m_ShapeID == adios2::ShapeID::JoinedArray;
  const bool record = variable.m_Type == adios2::DataType::Struct;
  if (!reversed && !local_value && !joined && !record) return {};
  // Every Put of a Fortran program comes here, and an ostringstream is slow to make.
  if (!local_value && !joined && !record) return "adios2 column-major";

  std::ostringstream out;
  out.imbue(std::locale::classic());
  out << "adios2";
  if (reversed) out << " column-major";
  if (local_value) out << " local-value";
  if (joined) write_joined(out, variable.m_Shape, column_major);
  if (record)
    write_record(
        out,
        record_of(*static_cast<const core::VariableStruct&>(variable).m_WriteStructDefinition));
  return out.str();
}

Tag parse_tag(const std::string& text) {
  if (!text.starts_with("adios2 ")) return {};
  std::istringstream in(text);
  in.imbue(std::locale::classic());
  Tag tag;
  for (std::string word; in >> word;) {
    if (word == "column-major") tag.column_major = true;
    if (word == "local-value") tag.local_value = true;
    if (word == "statistics") tag.statistics = true;
    if (word == "joined") tag.joined = read_joined(in);
    if (word == "struct") tag.record = read_record(in);
    if (word == "long-double") in >> tag.long_double_digits;
    if (in.fail()) return {};
  }
  return tag;
}

}  // namespace sluice::adios
