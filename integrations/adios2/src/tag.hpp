// What ADIOS2 knows of a variable and Sluice does not. It travels as the variable's tag, such as
//   adios2 column-major joined 0 2 0 3 struct "particle" 1 "x" 0 "double" 3
// A plain variable has none, so it looks the same from an ADIOS2 writer as from any other.
#pragma once

#include <optional>

#include "types.hpp"

namespace sluice::adios {

struct Tag {
  // A joined array travels as a local one, since only a reader sees all of its blocks.
  struct Joined {
    std::size_t axis = 0;
    Dims shape;  // row-major, with 0 on the axis
  };
  struct Field {
    std::string name;
    std::size_t offset = 0;
    adios2::DataType type = adios2::DataType::None;
    std::size_t elements = 0;

    bool operator==(const Field&) const = default;
  };
  struct Record {
    std::string name;
    std::vector<Field> fields;
  };

  bool column_major = false;  // the writer's dimensions were reversed
  bool local_value = false;
  bool statistics = false;  // this variable holds another's Min and Max
  std::optional<Joined> joined;
  std::optional<Record> record;
  int long_double_digits = LDBL_MANT_DIG;  // of the record's fields
};

Tag::Record record_of(const core::StructDefinition& definition);

// Empty for a plain variable.
std::string tag_text(const core::VariableBase& variable, bool column_major);
inline constexpr std::string_view statistics_tag = "adios2 statistics";

// Any other program's tag, and one that makes no sense, reads as a plain variable's.
Tag parse_tag(const std::string& text);

}  // namespace sluice::adios
