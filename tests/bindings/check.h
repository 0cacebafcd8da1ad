#ifndef SLUICE_TESTS_CHECK_H
#define SLUICE_TESTS_CHECK_H

#include <sluice/sluice.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, __LINE__, #condition)
#define OK(call) CHECK((call) == SLUICE_SUCCESS)
#define FAILS(call, code, text) \
  CHECK((call) == SLUICE_ERROR_##code && strstr(sluice_error_message(), text) != NULL)
#define LIST(...) ((const uint64_t[]){__VA_ARGS__})

static void check(bool holds, int line, const char* condition) {
  if (holds) return;
  fprintf(stderr, "line %d: %s\nlast error: %s\n", line, condition, sluice_error_message());
  abort();
}

#endif
