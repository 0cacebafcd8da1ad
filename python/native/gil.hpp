// Crossing between Python, which needs the GIL, and Sluice, which waits without it.
#pragma once

#include <atomic>
#include <functional>

namespace sluice::python {

// Notes which thread runs Python's signal handlers. Call it once, at import.
void find_main_thread();

// Runs `work` with the GIL released. A wait inside it ends when `cancelled` is set, or when a
// signal handler raises; that exception is then the one thrown.
void without_gil(const std::function<void()>& work, const std::atomic<bool>& cancelled);

// Runs Python code from inside without_gil. An exception in it interrupts the Sluice call, and
// without_gil then throws it unchanged.
void with_gil(const std::function<void()>& work);

}  // namespace sluice::python
