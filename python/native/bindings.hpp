// sluice._native is the untyped C++ API and little more; _native.pyi declares it. Text crosses as
// bytes, since other programs' names and strings need not be UTF-8.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <sluice/sluice.hpp>

namespace sluice::python {

namespace py = pybind11;

using OptionList = std::vector<Options::Entry>;

void bind_writer(py::module_& module);
void bind_reader(py::module_& module);
void bind_ensemble(py::module_& module);

// A _native.Reader.
py::object to_python(const std::shared_ptr<Reader>& member);

// A cohort that forwards to an MpiCohort of _cohort.py, or null for None.
std::shared_ptr<Cohort> cohort_from(const py::object& cohort);

inline py::tuple to_python(const StepCounts& counts) {
  return py::make_tuple(counts.queued, counts.dropped, counts.unread, counts.skipped);
}

}  // namespace sluice::python
