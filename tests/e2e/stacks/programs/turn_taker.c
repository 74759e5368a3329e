// Built twice, into libraries whose code has the same addresses but other names and frames.

#include <stdlib.h>

#include "tests/e2e/stacks/programs/spin.h"

#ifndef FRAME_BYTES
#define FRAME_BYTES 200
#endif

WHOLE void WORK(long microseconds) {
  char frame[FRAME_BYTES];
  for (long end = CpuMicroseconds() + microseconds; CpuMicroseconds() < end;) {
    for (int round = 0; round < 20000; round++) Keep(frame);
  }
  void* block = malloc(FRAME_BYTES);
  Keep(block);
  free(block);
  Keep(frame);
}

void Enter(long microseconds) {
  WORK(microseconds);
  Keep(0);
}
