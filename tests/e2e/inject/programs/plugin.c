#include <stdlib.h>

#ifndef FRAME
#define FRAME 64
#endif

#include "tests/support/handshake.h"

// Two builds of this differ in their frame's size, and load at the same address.
__attribute__((noinline)) void ALLOCATE(void) {
  volatile char frame[FRAME];
  frame[0] = 0;
  void* block = malloc(24 + frame[0]);
  Keep(block);
  free(block);
}
