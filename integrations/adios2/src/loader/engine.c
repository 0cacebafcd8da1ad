#include "engine.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libraries.h"
#include "refusal.h"

#define ADVICE "Build integrations/adios2 against that ADIOS2."

// There is no lock, which could deadlock with the dynamic linker's. Threads that race do the same
// work twice, and none goes on before it is done.
static _Atomic(void*) engine;
static _Atomic(const char*) served;
static _Atomic(const char*) refused;
static atomic_bool met_two;
static char engine_path[PATH_MAX + sizeof ENGINE_FILE];

// At the start, as the program may change directory. $ORIGIN will not do: under a sanitizer it is
// the folder of the sanitizer's library.
static void find_engine(void) {
  const char* own = library_at(engine_path);
  if (own == NULL || realpath(own, engine_path) == NULL) engine_path[0] = '\0';
  char* slash = strrchr(engine_path, '/');
  memcpy(slash ? slash + 1 : engine_path, ENGINE_FILE, sizeof ENGINE_FILE);
}

static bool is_own_release(const char* core, char* reason, size_t size) {
  const int* major = symbol_in(core, "adios2_version_major");
  const int* minor = symbol_in(core, "adios2_version_minor");
  if (major && minor && (*major != BUILT_FOR_MAJOR || *minor != BUILT_FOR_MINOR)) {
    snprintf(
        reason, size,
        "libsluice_adios2.so was built for ADIOS2 %d.%d, but this program uses %d.%d (%s). " ADVICE,
        BUILT_FOR_MAJOR, BUILT_FOR_MINOR, *major, *minor, core);
    return false;
  }
  if (major && minor && symbol_in(core, DECLARE_IO)) return true;
  snprintf(reason, size, "%s is an older ADIOS2, or was built with another C++ library. " ADVICE,
           core);
  return false;
}

static bool load_engine(const char* core, char* reason, size_t size) {
  if (engine_path[0] == '\0') find_engine();
  // Local, so that its libraries cannot take the place of those that the program loads later.
  void* loaded = dlopen(engine_path, RTLD_NOW | RTLD_LOCAL);
  if (loaded == NULL) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): the text is per thread in glibc and musl.
    snprintf(reason, size, "cannot load the engine: %s", dlerror());
    return false;
  }
  engine = loaded;
  if (dlsym(loaded, DECLARE_IO) == symbol_in(core, DECLARE_IO)) return true;
  snprintf(reason, size, "the engine is linked to another copy of ADIOS2 than %s. " ADVICE, core);
  return false;
}

void serve(const char* core) {
  if (core == NULL || core == served || core == refused) return;
  if (served != NULL || refused != NULL) met_two = true;
  char reason[2 * PATH_MAX];
  if (is_own_release(core, reason, sizeof reason) && load_engine(core, reason, sizeof reason)) {
    served = core;
  } else {
    refuse(core, reason);
    refused = core;
  }
}

static const char* loaded_core(void) {
  const char* path = NULL;
  for (int index = 0; (path = adios2_library(index)) != NULL; ++index) {
    const void* version = symbol_in(path, "adios2_version_str");
    if (version != NULL) return library_at(version);
  }
  return NULL;
}

bool met_two_adios2s(void) { return met_two; }

void* engine_function(const char* name) {
  void* loaded = engine;
  return loaded ? dlsym(loaded, name) : NULL;
}

__attribute__((constructor)) static void start(void) {
  find_engine();
  serve(loaded_core());
}

// An ADIOS2 that is loaded late, and has no DeclareIO by the symbol that is known here, is never
// met before this.
__attribute__((destructor)) static void explain_missed_adios2(void) {
  if (served != NULL || refused != NULL) return;
  const char* core = loaded_core();
  if (core != NULL && symbol_in(core, DECLARE_IO) == NULL)
    fprintf(stderr,
            "sluice: error: this program had no engine named sluice, and kept SST: %s is an older "
            "ADIOS2, or was built with another C++ library. " ADVICE "\n",
            core);
}
