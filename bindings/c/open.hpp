// How a writer's or a reader's handle comes to be.
#pragma once

#include "bindings/c/cohort.hpp"
#include "bindings/c/errors.hpp"
#include "stream/context.hpp"
#include "stream/options/option_text.hpp"

namespace sluice::c {

template <class Handle>
sluice_code open(Handle** handle, const char* role, const char* name, const char* options,
                 const sluice_cohort* cohort) {
  std::string label;
  try {
    label = printable(stream::label_of(role, name != nullptr ? name : ""));
    required(handle, role) = nullptr;
    using Stream = decltype(Handle::stream);
    const Options list = stream::split_options(options != nullptr ? options : "", option_names());
    *handle = new Handle{label, Stream(required_text(name, "name"), list, cohort_from(cohort))};
    return SLUICE_SUCCESS;
  } catch (const std::exception&) {
    return report(label);
  }
}

}  // namespace sluice::c
