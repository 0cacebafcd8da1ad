/* Preloaded, this poses as a network file system that has cached "no such file": a contact file
 * cannot be opened until a listing of its folder has shown it. It says what it does on stderr. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static volatile int listed = 0;

static int is_contact_file(const char* path) {
  const char* dot = strrchr(path, '.');
  return dot != NULL && strcmp(dot, ".sluice") == 0;
}

struct dirent* readdir(DIR* folder) {
  struct dirent* (*next)(DIR*) = NULL;
  *(void**)&next = dlsym(RTLD_NEXT, "readdir");
  struct dirent* entry = next(folder);
  if (entry != NULL && is_contact_file(entry->d_name)) listed = 1;
  return entry;
}

int open(const char* path, int flags, ...) {
  if (is_contact_file(path)) {
    fputs(listed ? "lookup: fresh\n" : "lookup: stale\n", stderr);
    if (!listed) {
      errno = ENOENT;
      return -1;
    }
  }
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return openat(AT_FDCWD, path, flags, mode);
}
