// Allocates, and spends a tenth of a second in its own code and in the vDSO.

#include <stdlib.h>
#include <time.h>

#include "tests/support/handshake.h"

__attribute__((noinline)) static void Tick(void) {
  Keep(malloc(10));
  struct timespec now;
  for (volatile int i = 0; i < 10000; ++i) clock_gettime(CLOCK_MONOTONIC, &now);
}

int main(void) {
  AwaitGo();
  while (clock() < CLOCKS_PER_SEC / 10) Tick();
  return 0;
}
