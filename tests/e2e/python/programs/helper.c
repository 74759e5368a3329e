// What the scripts call through ctypes.

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tests/support/handshake.h"

#define WHOLE __attribute__((noinline))

WHOLE void Allocate(size_t bytes) {
  void* block = malloc(bytes);
  Keep(block);
  free(block);
  Keep(0);
}

WHOLE void Leak(size_t bytes) { Keep(memset(malloc(bytes), 1, bytes)); }

WHOLE void CallBack(void (*function)(void)) {
  function();
  Keep(0);
}

static long CpuMilliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

WHOLE void Spin(long milliseconds) {
  for (const long end = CpuMilliseconds() + milliseconds; CpuMilliseconds() < end;) {
    for (int i = 0; i < 100000; ++i) Keep(0);
  }
}

WHOLE void WhileCorrupt(volatile uintptr_t* word, uintptr_t value) {
  const uintptr_t true_value = *word;
  *word = value;
  Allocate(1);
  Spin(20);
  *word = true_value;
}
