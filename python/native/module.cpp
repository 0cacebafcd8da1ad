#include "python/native/array_memory.hpp"
#include "python/native/bindings.hpp"
#include "python/native/gil.hpp"

namespace sluice::python {
namespace {

void translate(std::exception_ptr failure) {
  try {
    std::rethrow_exception(std::move(failure));
  } catch (const Error& error) {
    const py::object exception =
        py::module_::import("sluice._errors")
            .attr("from_code")(to_string(error.code()), error.what(), error.timed_out());
    PyErr_SetObject(py::type::handle_of(exception).ptr(), exception.ptr());
  }
}

void bind_types(py::module_& module) {
  py::enum_<Kind>(module, "Kind")
      .value("global_array", Kind::global_array)
      .value("local_array", Kind::local_array)
      .value("value", Kind::value);

  py::enum_<StepStatus>(module, "StepStatus")
      .value("ok", StepStatus::ok)
      .value("not_ready", StepStatus::not_ready)
      .value("end_of_stream", StepStatus::end_of_stream);

  py::class_<Type>(module, "Type")
      .def(py::init([](std::uint8_t element, std::uint64_t size) {
        return Type{static_cast<Element>(element), size};
      }))
      .def_property_readonly("element", [](Type type) { return static_cast<int>(type.element); })
      .def_readonly("size", &Type::size)
      .def_property_readonly("is_foreign",
                             [](Type type) {
                               return type != Type{type.element, type.size};
                             })
      .def("__str__", [](Type type) { return to_string(type); });
}

py::tuple slab_bounds(const Dims& shape, int part, int parts, std::size_t axis) {
  const Box box = slab(shape, part, parts, axis);
  return py::make_tuple(box.start, box.count);
}

void copy(const py::object& source, const py::object& target, std::uint64_t itemsize,
          std::uintptr_t stream) {
  const ArrayMemory from(source, PyBUF_STRIDED_RO);
  const ArrayMemory to(target, PyBUF_STRIDED);
  const CopyRequest request{.type = {Element::opaque, itemsize},
                            .count = to.count(),
                            .from = from.layout(),
                            .to = to.layout(),
                            .gpu_stream = reinterpret_cast<void*>(stream)};
  const std::atomic<bool> interrupting = false;
  without_gil([&] { copy_elements(request, from.bytes(), to.bytes()); }, interrupting);
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  find_main_thread();
  py::register_local_exception_translator(translate);
  bind_types(module);
  bind_writer(module);
  bind_reader(module);
  bind_ensemble(module);
  module.def("option_names", option_names);
  module.def("is_gpu_memory", [](std::uintptr_t address) {
    return is_gpu_memory(reinterpret_cast<void*>(address));
  });
  module.def("copy", copy);
  module.def("slab", slab_bounds);
  module.attr("version") = versions().library;
}

}  // namespace sluice::python
