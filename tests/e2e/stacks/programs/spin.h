#pragma once

// Work that is measured in CPU time, so that a busy machine gives as many samples as an idle one.

#include <time.h>

#include "tests/support/handshake.h"

// A function that keeps its own frame and name.
#ifdef __clang__
#define WHOLE __attribute__((noinline))
#else
#define WHOLE __attribute__((noipa))
#endif

static inline long CpuMicroseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

// Repeats a statement for so long, looking at the clock once in `batch` times.
#define REPEAT_FOR(milliseconds, batch, statement)                                    \
  for (long end = CpuMicroseconds() + (milliseconds)*1000L; CpuMicroseconds() < end;) \
    for (long round = 0; round < (batch); round++) statement

__attribute__((unused)) WHOLE static void Spin(long milliseconds) {
  REPEAT_FOR(milliseconds, 200000, Keep(0));
}
