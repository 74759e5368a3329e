// An interposer that passes its calls on, by a call and by a jump.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/handshake.h"

void* __libc_malloc(
    size_t size);  // NOLINT(bugprone-reserved-identifier, readability-identifier-naming)

void* malloc(size_t size) {
  void* block = __libc_malloc(size);
  Keep(block);
  return block;
}

void* calloc(size_t nmemb, size_t size) {
  static void* (*volatile next)(size_t, size_t);
  if (next == NULL) next = dlsym(RTLD_NEXT, "calloc");
  return next(nmemb, size);
}

char* strdup(const char* s) {
  static char* (*volatile next)(const char*);
  if (next == NULL) next = dlsym(RTLD_NEXT, "strdup");
  return next(s);
}
