// Whether the engine is to take SST's place. The loader and the engine must agree on it.
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <strings.h>

// The names that ADIOS2 registers SST under. Its other aliases lead to the first.
static const char* const sst_names[] = {"sst", "effis"};

static inline bool replaces_sst(void) {
  const char* value = getenv("SLUICE_REPLACE_SST");  // NOLINT(concurrency-mt-unsafe)
  return value && (strcasecmp(value, "1") == 0 || strcasecmp(value, "true") == 0 ||
                   strcasecmp(value, "on") == 0 || strcasecmp(value, "yes") == 0);
}
