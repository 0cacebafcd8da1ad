// Loads libsluice_adios2_engine.so into a process that has the ADIOS2 which it was built for.
#pragma once

#include <stdbool.h>

// Gives the ADIOS2 whose core library is at `core` the engine, or else a refusal. Repeats are
// cheap.
void serve(const char* core);

// Whether `serve` has been given more than one core library.
bool met_two_adios2s(void);

// Null unless the engine is loaded.
void* engine_function(const char* name);
