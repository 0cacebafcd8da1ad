// libsluice_adios2.so: brings in the engine once the process has an ADIOS2 that it fits.
//
// The engine is linked to ADIOS2, to Sluice and to all that they need. Those libraries would change
// a program that has no use for them, and two releases of ADIOS2 crash a process before any check
// inside the engine could run. So this library is C, and is linked to none of them.
#include <stddef.h>
#include <string.h>

#include "engine.h"
#include "libraries.h"

#define EXPORT __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)

// Python loads ADIOS2 long after a preloaded library has started. Every program declares an IO
// before it opens an engine, so this stands in front of core::ADIOS::DeclareIO. Wrapping dlopen
// would do too, but would change where every program's libraries are looked for.
EXPORT void* declare_io(void* adios, void* name, int ordering) __asm__(DECLARE_IO);

void* declare_io(void* adios, void* name, int ordering) {
  void* (*real)(void*, void*, int) = hidden_definition(DECLARE_IO, CALLER);
  serve(library_at((const void*)real));
  return real(adios, name, ordering);
}

// A Put must stay cheap, so the definition is looked for once. Only with two ADIOS2s in the process
// does it depend on the caller.
static void* cached_definition(_Atomic(void*)* known, const char* symbol, const void* caller) {
  if (met_two_adios2s()) return hidden_definition(symbol, caller);
  if (*known == NULL) *known = hidden_definition(symbol, caller);
  return *known;
}

// ADIOS2 refuses some Puts before any engine sees them, such as one from a null pointer. C and
// Fortran programs may ignore the code, so these two tell the engine.
typedef int (*put_function)(void* engine, const void* variable, const void* data, int mode);

static int report_put(void* engine, int code) {
  void (*put_failed)(void*) = code != 0 ? engine_function("sluice_put_failed") : NULL;
  if (put_failed) put_failed(engine);
  return code;
}

EXPORT int adios2_put(void* engine, void* variable, const void* data, int mode) {
  static _Atomic(void*) known;
  const put_function real = cached_definition(&known, "adios2_put", CALLER);
  return report_put(engine, real(engine, variable, data, mode));
}

EXPORT int adios2_put_by_name(void* engine, const char* name, const void* data, int mode) {
  static _Atomic(void*) known;
  const put_function real = cached_definition(&known, "adios2_put_by_name", CALLER);
  return report_put(engine, real(engine, name, data, mode));
}

// Fortran's Put and Get check the type here, and call C only if it is right. The symbol and the
// hidden length are gfortran's. A Fortran variable starts with its C handle.
#define CHECK_TYPE "__adios2_variable_mod_MOD_adios2_variable_check_type"
EXPORT void check_type(void* const* variable, const int* type, const char* call, int* code,
                       size_t call_length) __asm__(CHECK_TYPE);

void check_type(void* const* variable, const int* type, const char* call, int* code,
                size_t call_length) {
  static _Atomic(void*) known;
  void (*real)(void* const*, const int*, const char*, int*, size_t) =
      cached_definition(&known, CHECK_TYPE, CALLER);
  real(variable, type, call, code, call_length);
  if (*code == 0 || call_length < strlen("put") || strncmp(call, "put", strlen("put")) != 0) return;
  void (*wrong_type)(const void*) = engine_function("sluice_put_had_wrong_type");
  if (wrong_type) wrong_type(*variable);
}

// XML can name a library only as an operator's plugin. ADIOS2 tolerates a null one until it is
// used.
EXPORT void* OperatorCreate(const void* parameters) {
  void* (*create)(const void*) = engine_function("sluice_create_operator");
  return create ? create(parameters) : NULL;
}

EXPORT void OperatorDestroy(void* placeholder) {
  void (*destroy)(void*) = engine_function("sluice_destroy_operator");
  if (destroy) destroy(placeholder);
}
