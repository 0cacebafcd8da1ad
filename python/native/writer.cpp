#include "python/native/array_memory.hpp"
#include "python/native/bindings.hpp"
#include "python/native/handle.hpp"

namespace sluice::python {
namespace {

using WriterHandle = Handle<Writer>;

void put(WriterHandle& self, std::string_view name, Kind kind, Type type, std::string_view tag,
         const Dims& shape, const Dims& start, const py::object& data, std::uintptr_t stream) {
  const ArrayMemory memory(data, PyBUF_STRIDED_RO);
  const PutRequest request{.name = name,
                           .kind = kind,
                           .type = type,
                           .shape = shape,
                           .start = start,
                           .count = kind == Kind::value ? DimsView() : memory.count(),
                           .memory = memory.layout(),
                           .tag = tag,
                           .gpu_stream = reinterpret_cast<void*>(stream)};
  self.run([&](Writer& writer) { writer.put(request, memory.bytes()); });
}

void set_attribute(WriterHandle& self, const std::string& name, Type type, bool is_list,
                   std::string_view data, const std::vector<std::string>& strings) {
  const std::span<const std::byte> bytes = std::as_bytes(std::span(data));
  self.idle().set_attribute({name, type, is_list, {bytes.begin(), bytes.end()}, strings});
}

bool publish(WriterHandle& self) {
  bool queued = false;
  self.run([&](Writer& writer) { queued = writer.end_step() == StepOutcome::queued; });
  return queued;
}

}  // namespace

void bind_writer(py::module_& module) {
  py::class_<WriterHandle>(module, "Writer")
      .def(py::init([](std::string_view name, const OptionList& options, const py::object& cohort) {
        return std::make_unique<WriterHandle>(name, options, cohort_from(cohort));
      }))
      .def("begin_step", [](WriterHandle& self) { self.run(&Writer::begin_step); })
      .def("cancel_step", [](WriterHandle& self) { self.run(&Writer::cancel_step); })
      .def("end_step", publish)
      .def("close", [](WriterHandle& self) { self.run(&Writer::close); })
      .def("abandon", &WriterHandle::abandon)
      .def("put", put)
      .def("set_attribute", set_attribute)
      .def("remove_attribute",
           [](WriterHandle& self, std::string_view name) { self.idle().remove_attribute(name); })
      .def("step", [](WriterHandle& self) { return self.idle().step(); })
      .def("recording", [](WriterHandle& self) { return py::bytes(self.idle().recording()); })
      .def("step_is_spoiled", [](WriterHandle& self) { return self.idle().step_is_spoiled(); })
      .def("counts", [](WriterHandle& self) { return to_python(self.idle().counts()); });
}

}  // namespace sluice::python
