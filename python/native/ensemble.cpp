#include "python/native/bindings.hpp"
#include "python/native/handle.hpp"

namespace sluice::python {

namespace {

using EnsembleHandle = Handle<Ensemble>;

// The stream's name, its reader if it has a step, and the code and text of its error if it failed.
py::object next_event(EnsembleHandle& self, std::optional<double> timeout) {
  std::optional<EnsembleEvent> event;
  self.run([&](Ensemble& ensemble) {
    event = timeout ? ensemble.next(std::chrono::duration<double>(*timeout)) : ensemble.next();
  });
  if (!event) return py::none();
  py::object error = py::none();
  if (event->error) error = py::make_tuple(to_string(event->error->code()), event->error->what());
  const bool has_step = event->kind == EnsembleEvent::Kind::step;
  return py::make_tuple(py::bytes(event->name), has_step ? to_python(event->reader) : py::none(),
                        error);
}

}  // namespace

void bind_ensemble(py::module_& module) {
  py::class_<EnsembleHandle>(module, "Ensemble")
      .def(py::init([](std::string_view pattern, const OptionList& options) {
        return std::make_unique<EnsembleHandle>(pattern, options);
      }))
      .def("next", next_event)
      .def("members", [](EnsembleHandle& self) { return self.idle().members(); })
      .def("close", [](EnsembleHandle& self) { self.run(&Ensemble::close); })
      .def("abandon", &EnsembleHandle::abandon);
}

}  // namespace sluice::python
