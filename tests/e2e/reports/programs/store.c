// Allocates through a wrapper, leaks 10 blocks of 100 bytes, and churns argv[1] blocks of 16.
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/handshake.h"

__attribute__((noipa)) static void* xmalloc(size_t size) {
  void* block = malloc(size);
  if (block == NULL) abort();
  return block;
}

__attribute__((noipa)) static void Churn(long count) {
  for (long i = 0; i < count; ++i) free(xmalloc(16));
}

__attribute__((noipa)) static void Leak(void) {
  for (int i = 0; i < 10; ++i) Keep(xmalloc(100));
}

int main(int argc, char** argv) {
  Leak();
  Churn(argc > 1 ? atol(argv[1]) : 0);
  puts("done");
  return 0;
}
