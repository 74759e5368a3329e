// Allocates 1000 times below two frames. It is built with .debug_frame and no .eh_frame.

#include <stdlib.h>

#include "tests/support/handshake.h"

__attribute__((noinline)) static void Inner(void) {
  void* block = malloc(40);
  Keep(block);
  free(block);
  Keep(NULL);
}

__attribute__((noinline)) static void Outer(void) {
  char padding[300];
  Keep(padding);
  for (int i = 0; i < 1000; i++) Inner();
}

int main(void) {
  Outer();
  Keep(NULL);
}
