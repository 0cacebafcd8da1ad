#include "python/native/array_memory.hpp"
#include "python/native/bindings.hpp"
#include "python/native/handle.hpp"
#include "python/native/lease.hpp"

namespace sluice::python {
namespace {

// An ensemble may share the reader. Leases are recalled first, while the step is still held.
struct LeasingReader {
  LeasingReader(std::string_view name, const OptionList& options, std::shared_ptr<Cohort> cohort)
      : reader(std::make_shared<Reader>(name, options, std::move(cohort))) {}
  explicit LeasingReader(std::shared_ptr<Reader> member) : reader(std::move(member)) {}

  operator Reader&() const { return *reader; }
  Reader* operator->() const { return reader.get(); }

  std::shared_ptr<Reader> reader;
  Leases leases;
};

using ReaderHandle = Handle<LeasingReader>;

py::bytes to_bytes(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

StepStatus begin_step(ReaderHandle& self, std::optional<double> timeout) {
  StepStatus status{};
  self.run([&](Reader& reader) {
    status =
        timeout ? reader.begin_step(std::chrono::duration<double>(*timeout)) : reader.begin_step();
  });
  return status;
}

// Every call that gives memory back to the writer goes through here.
template <void (Reader::*release)()>
void recall_and(ReaderHandle& self) {
  self.run([](LeasingReader& reader) {
    reader.leases.recall();
    std::invoke(release, static_cast<Reader&>(reader));
  });
}

void fetch(ReaderHandle& self, std::string_view name, Type type, std::optional<std::size_t> block,
           const Dims& start, const Dims& every, bool allow_gaps, const py::object& out,
           std::uintptr_t stream) {
  const ArrayMemory memory(out, PyBUF_STRIDED);
  const GetRequest request{.name = name,
                           .type = type,
                           .block = block,
                           .start = start,
                           .count = memory.count(),
                           .every = every,
                           .memory = memory.layout(),
                           .allow_gaps = allow_gaps,
                           .gpu_stream = reinterpret_cast<void*>(stream)};
  self.run([&](Reader& reader) {
    reader.get(request, memory.bytes());
    reader.wait();
  });
}

// A Lease where the writer's memory is mapped, and bytes where it is not.
py::object view(ReaderHandle& self, std::string_view name, Type type, std::size_t block) {
  std::span<const std::byte> bytes;
  std::shared_ptr<Lease> lease;
  py::object copy;
  self.run([&](LeasingReader& reader) {
    bytes = reader->view(name, type, block);
    lease = reader.leases.grant(bytes);
    if (!lease) with_gil([&] { copy = to_bytes(bytes); });
  });
  return lease ? py::cast(lease) : copy;
}

py::list variable_names(ReaderHandle& self) {
  const Contents contents = self.idle()->contents();
  py::list names;
  for (const std::string& name : contents.variables_changed_since({}))
    if (!contents.variable(name).auxiliary()) names.append(py::bytes(name));
  return names;
}

bool lists(ReaderHandle& self, std::string_view name) {
  const std::optional<VariableInfo> variable = self.idle()->contents().find_variable(name);
  return variable && !variable->auxiliary();
}

py::tuple describe(ReaderHandle& self, std::string_view name) {
  Reader& reader = self.idle();
  const std::optional<VariableInfo> variable = reader.contents().find_variable(name);
  if (!variable) std::ignore = reader.variable(name);  // It throws, and says which stream it is.
  const DimsView shape = variable.value().shape();
  return py::make_tuple(variable->kind(), variable->type(), py::bytes(variable->tag()),
                        Dims(shape.begin(), shape.end()), variable->block_count());
}

py::tuple describe_block(ReaderHandle& self, std::string_view name, std::size_t index) {
  const Block block = self.idle()->contents().variable(name).block(index);
  return py::make_tuple(block.box.start, block.box.count, block.writer_rank);
}

py::list attribute_names(const Contents& contents, const Contents* earlier) {
  py::list names;
  for (const std::string& name : contents.attributes_changed_since(earlier ? *earlier : Contents()))
    names.append(py::bytes(name));
  return names;
}

py::object find_attribute(const Contents& contents, std::string_view name) {
  const Attribute* attribute = contents.find_attribute(name);
  if (attribute == nullptr) return py::none();
  py::list strings;
  for (const std::string& text : attribute->strings) strings.append(py::bytes(text));
  return py::make_tuple(Type(attribute->type), attribute->is_list, to_bytes(attribute->data),
                        strings);
}

py::list routes(ReaderHandle& self) {
  py::list list;
  for (const Route& route : self.idle()->routes())
    list.append(py::make_tuple(route.writer_rank, printable(route.plane), printable(route.detail),
                               route.bytes, route.bytes_read_ahead));
  return list;
}

std::optional<Dims> recorded_steps(ReaderHandle& self) {
  if (!self.idle()->is_recording()) return std::nullopt;
  const std::span steps = self.idle()->recorded_steps();
  return Dims(steps.begin(), steps.end());
}

py::buffer_info expose(const Lease& lease) {
  return {reinterpret_cast<const std::uint8_t*>(lease.bytes().data()),
          static_cast<py::ssize_t>(lease.bytes().size())};
}

}  // namespace

py::object to_python(const std::shared_ptr<Reader>& member) {
  return py::cast(std::make_unique<ReaderHandle>(member));
}

void bind_reader(py::module_& module) {
  py::class_<Lease, std::shared_ptr<Lease>>(module, "Lease", py::buffer_protocol())
      .def_buffer(&expose)
      .def("detach", &Lease::detach);

  py::class_<Contents>(module, "Contents")
      .def("attribute_count", &Contents::attribute_count)
      .def("attribute_names", attribute_names, py::arg("changed_since") = nullptr)
      .def("find_attribute", find_attribute);

  py::class_<ReaderHandle>(module, "Reader")
      .def(py::init([](std::string_view name, const OptionList& options, const py::object& cohort) {
        return std::make_unique<ReaderHandle>(name, options, cohort_from(cohort));
      }))
      .def("begin_step", begin_step)
      .def("end_step", recall_and<&Reader::end_step>)
      .def("close", recall_and<&Reader::close>)
      .def("abandon", &ReaderHandle::abandon)
      .def("step", [](ReaderHandle& self) { return self.idle()->step(); })
      .def("seek", [](ReaderHandle& self,
                      std::uint64_t step) { self.run([&](Reader& reader) { reader.seek(step); }); })
      .def("recorded_steps", recorded_steps)
      .def("run", [](ReaderHandle& self) { return printable(self.idle()->run()); })
      .def("reconnects", [](ReaderHandle& self) { return self.idle()->reconnects(); })
      .def("interrupt_waits", &ReaderHandle::interrupt_waits)
      .def("lists", lists)
      .def("names", variable_names)
      .def("describe", describe)
      .def("describe_block", describe_block)
      .def("fetch", fetch)
      .def("view", view)
      .def("value",
           [](ReaderHandle& self, std::string_view name, Type type,
              std::optional<std::size_t> block) {
             return to_bytes(self.idle()->value(name, type, block));
           })
      .def("contents", [](ReaderHandle& self) { return self.idle()->contents(); })
      .def("writer_ranks", [](ReaderHandle& self) { return self.idle()->writer_ranks(); })
      .def("counts", [](ReaderHandle& self) { return to_python(self.idle()->counts()); })
      .def("routes", routes);
}

}  // namespace sluice::python
