// The binding links no MPI: mpi4py makes the calls, with whichever MPI it was built for.
#include "python/native/bindings.hpp"
#include "python/native/gil.hpp"

namespace sluice::python {
namespace {

template <class Byte>
py::memoryview memory_of(std::span<Byte> bytes) {
  // Python wants an address even for no bytes.
  static std::byte nothing;
  return py::memoryview::from_memory(bytes.empty() ? &nothing : bytes.data(),
                                     static_cast<py::ssize_t>(bytes.size()));
}

class PythonCohort final : public Cohort {
 public:
  explicit PythonCohort(const py::object& cohort)
      : rank_(cohort.attr("rank").cast<int>()),
        size_(cohort.attr("size").cast<int>()),
        cohort_(cohort.inc_ref()) {}

  ~PythonCohort() override {
    const PyGILState_STATE gil = PyGILState_Ensure();
    Py_DECREF(cohort_.ptr());
    PyGILState_Release(gil);
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  void start_broadcast(std::span<std::byte> data) override {
    with_gil([&] { cohort_.attr("start_broadcast")(memory_of(data)); });
  }

  void start_gather(std::span<const std::byte> mine, std::span<std::byte> all) override {
    with_gil([&] { cohort_.attr("start_gather")(memory_of(mine), memory_of(all)); });
  }

  void start_gather_uneven(std::span<const std::byte> mine,
                           std::span<const std::span<std::byte>> parts) override {
    with_gil([&] {
      py::list buffers;
      for (const std::span<std::byte> part : parts) buffers.append(memory_of(part));
      cohort_.attr("start_gather_uneven")(memory_of(mine), buffers);
    });
  }

  bool start_bitwise_and(std::span<const std::uint64_t> mine,
                         std::span<std::uint64_t> result) override {
    with_gil([&] {
      cohort_.attr("start_bitwise_and")(memory_of(std::as_bytes(mine)),
                                        memory_of(std::as_writable_bytes(result)));
    });
    return true;
  }

  bool test() override {
    bool done = false;
    with_gil([&] { done = cohort_.attr("test")().cast<bool>(); });
    return done;
  }

 private:
  int rank_;
  int size_;
  py::handle cohort_;  // owned, but not a py::object: the last user may not hold the GIL
};

}  // namespace

std::shared_ptr<Cohort> cohort_from(const py::object& cohort) {
  return cohort.is_none() ? nullptr : std::make_shared<PythonCohort>(cohort);
}

}  // namespace sluice::python
