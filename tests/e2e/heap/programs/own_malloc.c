// A plugin with a malloc of its own.

#include <stdlib.h>

#include "tests/support/handshake.h"

static char pool[1 << 20];
static size_t used;

__attribute__((noipa)) void* malloc(size_t size) {
  void* block = pool + used;
  used += (size + 15) & ~15UL;
  return block;
}

__attribute__((noipa)) void free(void* ptr) { Keep(ptr); }

void InPlugin(void) {
  for (int i = 0; i < 1000; i++) Keep(malloc(100));
}
