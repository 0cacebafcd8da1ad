#include "python/native/gil.hpp"

#include <pybind11/pybind11.h>

#include <sluice/error.hpp>
#include <sluice/interrupt.hpp>
#include <utility>

namespace py = pybind11;

namespace sluice::python {
namespace {

unsigned long main_thread = 0;

// What Python raised during this thread's current Sluice call.
thread_local std::exception_ptr raised;

bool signal_handler_raised() {
  // Other threads run no handlers, and one that takes the GIL during shutdown is killed.
  if (raised || PyThread_get_thread_ident() != main_thread) return raised != nullptr;
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) raised = std::make_exception_ptr(py::error_already_set());
  return raised != nullptr;
}

}  // namespace

void find_main_thread() {
  const py::object thread = py::module_::import("threading").attr("main_thread")();
  main_thread = thread.attr("ident").cast<unsigned long>();
}

void without_gil(const std::function<void()>& work, const std::atomic<bool>& cancelled) {
  std::exception_ptr failure;
  // No guard object: Python ends a daemon thread by unwinding it from PyEval_RestoreThread, which
  // would abort the process from inside a destructor.
  PyThreadState* const state = PyEval_SaveThread();
  try {
    const InterruptScope scope([&] { return cancelled || signal_handler_raised(); });
    work();
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  PyEval_RestoreThread(state);
  if (raised) std::rethrow_exception(std::exchange(raised, nullptr));
  if (failure) std::rethrow_exception(failure);
}

void with_gil(const std::function<void()>& work) {
  const py::gil_scoped_acquire gil;
  try {
    work();
  } catch (const py::error_already_set&) {
    raised = std::current_exception();
    throw Error(ErrorCode::interrupted, "Python raised an exception during a collective call");
  }
}

}  // namespace sluice::python
