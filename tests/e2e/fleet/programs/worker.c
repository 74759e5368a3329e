// Works and allocates in short bursts, for ever: in Odd or Even, as its argument is.

#include <stdlib.h>

#include "tests/support/handshake.h"

static inline __attribute__((always_inline)) void Burst(size_t size) {
  for (volatile int i = 0; i < 500000; ++i) continue;
  void* block = malloc(size);
  Keep(block);
  free(block);
}

__attribute__((noipa)) static void Odd(void) { Burst(100); }
__attribute__((noipa)) static void Even(void) { Burst(3000); }

int main(int argc, char** argv) {
  for (;;) {
    (atoi(argv[argc - 1]) % 2 != 0 ? Odd : Even)();
    usleep(10000);
  }
}
