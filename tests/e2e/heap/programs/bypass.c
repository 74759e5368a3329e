// Allocates 500 times with malloc, and 1000 times in the named way.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/handshake.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
void* __libc_malloc(size_t size);
__attribute__((weak)) void* mi_heap_new(void);
__attribute__((weak)) void* mi_heap_malloc(void* heap, size_t size);
__attribute__((weak)) size_t xallocx(void* block, size_t size, size_t extra, int flags);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
__attribute__((weak)) void InPlugin(void);

__attribute__((noinline)) static void Plainly(void) {
  for (int i = 0; i < 500; i++) Keep(malloc(10));
}

__attribute__((noinline)) static void Otherwise(const char* way) {
  void* heap = strcmp(way, "mi_heap") == 0 ? mi_heap_new() : NULL;
  for (int i = 0; i < 1000; i++) {
    if (heap != NULL) Keep(mi_heap_malloc(heap, 100));
    if (strcmp(way, "libc") == 0) Keep(__libc_malloc(100));
    if (strcmp(way, "calloc") == 0) Keep(calloc(1, 100));
    if (strcmp(way, "strdup") == 0) Keep(strdup(way));
    if (strcmp(way, "xallocx") == 0) xallocx(malloc(100), 110, 0, 0);
  }
}

int main(int argc, char** argv) {
  const char* way = argv[1];
  void* plugin = argc < 3                        ? NULL
                 : strcmp(way, "namespace") == 0 ? dlmopen(LM_ID_NEWLM, argv[2], RTLD_NOW)
                                                 : dlopen(argv[2], RTLD_NOW | RTLD_DEEPBIND);
  AwaitGo();
  if (plugin != NULL) ((void (*)(void))dlsym(plugin, "InPlugin"))();
  if (InPlugin != NULL) InPlugin();
  Otherwise(way);
  Plainly();
}
