// Built twice, into libraries whose code has the same addresses but other names and frames.

#include "tests/e2e/stacks/programs/spin.h"

#ifndef WORK
#define WORK FirstWork
#define FRAME_BYTES 1000
#endif

WHOLE void WORK(void) {
  char frame[FRAME_BYTES];
  Keep(frame);
  Spin(80);
  Keep(frame);
}

void Enter(void) {
  WORK();
  Keep(0);
}

WHOLE __attribute__((constructor)) static void OnLoad(void) {
  Spin(30);
  Keep(0);
}
