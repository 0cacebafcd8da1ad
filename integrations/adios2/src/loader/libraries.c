#include "libraries.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

const char* library_at(const void* address) {
  Dl_info info;
  return dladdr(address, &info) != 0 ? info.dli_fname : NULL;
}

void* symbol_in(const char* path, const char* symbol) {
  void* library = path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (library == NULL) return NULL;
  void* found = dlsym(library, symbol);
  dlclose(library);
  return found;
}

struct search {
  int skip;
  const char* path;
};

static int match_adios2(struct dl_phdr_info* library, size_t size, void* data) {
  (void)size;
  struct search* search = data;
  if (strstr(library->dlpi_name, "/libadios2") == NULL || search->skip-- > 0) return 0;
  search->path = library->dlpi_name;
  return 1;
}

const char* adios2_library(int index) {
  struct search search = {index, NULL};
  dl_iterate_phdr(match_adios2, &search);
  return search.path;
}

// In the dynamic linker's order. What Python imports is not in the global scope, and after a tail
// call `caller` may belong to a library that knows nothing of ADIOS2.
void* hidden_definition(const char* symbol, const void* caller) {
  void* found = dlsym(RTLD_NEXT, symbol);
  if (found == NULL) found = symbol_in(library_at(caller), symbol);
  if (found != NULL && library_at(found) == library_at((const void*)hidden_definition))
    found = NULL;
  const char* path = NULL;
  for (int index = 0; found == NULL && (path = adios2_library(index)) != NULL; ++index)
    found = symbol_in(path, symbol);
  return found;
}
