// Each round, of as many as the argument says, awaits a line, allocates 100 blocks and spins.

#include <stdlib.h>
#include <time.h>

#include "tests/support/handshake.h"

__attribute__((noinline)) static void Allocate(void) {
  for (int i = 0; i < 100; ++i) Keep(malloc(64));
}

__attribute__((noinline)) static void Spin(void) {
  const clock_t end = clock() + CLOCKS_PER_SEC / 10;
  while (clock() < end) {
    for (volatile int i = 0; i < 200000; ++i) continue;
  }
}

int main(int argc, char** argv) {
  for (int rounds = argc > 1 ? atoi(argv[1]) : 1; rounds > 0; --rounds) {
    AwaitGo();
    Allocate();
    Spin();
  }
  return 0;
}
