// libsluice_adios2.so: loads the engine, unless the program runs another release of ADIOS2.
//
// The engine brings in the ADIOS2 that it was built for, and two releases in one process crash
// before any check inside the engine could run. So this file is C, and links to neither.
#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

static void* engine;

struct search {
  int skip;
  const char* path;
};

static int match_core(struct dl_phdr_info* library, size_t size, void* data) {
  (void)size;
  struct search* search = data;
  if (strstr(library->dlpi_name, "libadios2_core") == NULL || search->skip-- > 0) return 0;
  search->path = library->dlpi_name;
  return 1;
}

// The path of one of ADIOS2's core libraries in this process, or null past the last.
static const char* loaded_core(int index) {
  struct search search = {index, NULL};
  dl_iterate_phdr(match_core, &search);
  return search.path;
}

static bool report_if_foreign(const char* path) {
  void* core = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (core == NULL) return false;
  const int* major = dlsym(core, "adios2_version_major");
  const int* minor = dlsym(core, "adios2_version_minor");
  const bool foreign = major && minor && (*major != BUILT_FOR_MAJOR || *minor != BUILT_FOR_MINOR);
  if (foreign)
    fprintf(stderr,
            "sluice: error: libsluice_adios2.so was built for ADIOS2 %d.%d, but this program uses "
            "%d.%d (%s), so it has no engine named sluice. Build integrations/adios2 against that "
            "ADIOS2.\n",
            BUILT_FOR_MAJOR, BUILT_FOR_MINOR, *major, *minor, path);
  dlclose(core);
  return foreign;
}

static bool report_foreign_adios2(void) {
  const char* path = NULL;
  for (int index = 0; (path = loaded_core(index)) != NULL; ++index)
    if (report_if_foreign(path)) return true;
  return false;
}

__attribute__((constructor)) static void load_engine(void) {
  if (report_foreign_adios2()) return;
  // Local, so that its ADIOS2 cannot take the place of one that the program loads later.
  engine = dlopen("$ORIGIN/" ENGINE_FILE, RTLD_NOW | RTLD_LOCAL);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the text is per thread in glibc and musl.
  if (engine == NULL) fprintf(stderr, "sluice: error: cannot load the engine: %s\n", dlerror());
}

// Python loads its ADIOS2 after this library. If that was another release, it missed the engine.
__attribute__((destructor)) static void explain_missed_engine(void) {
  if (engine != NULL) report_foreign_adios2();
}

// XML can name a library only as an operator's plugin. ADIOS2 tolerates a null one until it is
// used.
EXPORT void* OperatorCreate(const void* parameters) {
  void* (*create)(const void*) = engine ? dlsym(engine, "sluice_create_operator") : NULL;
  return create ? create(parameters) : NULL;
}

EXPORT void OperatorDestroy(void* placeholder) {
  void (*destroy)(void*) = engine ? dlsym(engine, "sluice_destroy_operator") : NULL;
  if (destroy) destroy(placeholder);
}
