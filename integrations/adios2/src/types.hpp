// ADIOS2's element types, and Sluice's.
#pragma once

#include <adios2/core/Engine.h>

#include <sluice/types.hpp>

namespace sluice::adios {

namespace core = adios2::core;

static_assert(std::is_same_v<Dims, adios2::Dims>, "the engine needs a 64-bit size_t");

template <class T>
constexpr Type stream_type() {
  if constexpr (std::is_same_v<T, std::string>)
    return string_type;
  else
    return type_of<T>;
}

// Calls `visit(std::type_identity<T>{})` for the T that `type` names. False if ADIOS2 has none.
template <class Visitor>
bool visit_type(Type type, Visitor&& visit) {
#define SLUICE_VISIT(T)             \
  if (type == stream_type<T>()) {   \
    visit(std::type_identity<T>{}); \
    return true;                    \
  }
  ADIOS2_FOREACH_STDTYPE_1ARG(SLUICE_VISIT)
#undef SLUICE_VISIT
  return false;
}

// What a program finds a variable under. That is long double for any format of it, so that a Get
// can say what is wrong.
inline Type shown_type(Type type) {
  return type.element == Element::long_double ? type_of<long double> : type;
}

// Opaque and of no size for a struct.
inline Type stream_type(adios2::DataType type) {
#define SLUICE_MATCH(T) \
  if (type == adios2::helper::GetDataType<T>()) return stream_type<T>();
  ADIOS2_FOREACH_STDTYPE_1ARG(SLUICE_MATCH)
#undef SLUICE_MATCH
  return {};
}

}  // namespace sluice::adios
