// Looks among the libraries that the process has loaded, and never loads one.
#pragma once

// The path of the library that holds `address`, or null.
const char* library_at(const void* address);

// `symbol` in the loaded library at `path` or in those that it needs, or null.
void* symbol_in(const char* path, const char* symbol);

// The path of one of ADIOS2's libraries, or null past the last.
const char* adios2_library(int index);

// What the code at `caller` would have called, were this library not in front of it.
void* hidden_definition(const char* symbol, const void* caller);
