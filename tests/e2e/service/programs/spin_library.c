#include "tests/e2e/service/programs/burn.h"

static __attribute__((noinline)) void SPIN(long milliseconds) { Burn(milliseconds); }

void Enter(long milliseconds) {
  SPIN(milliseconds);
  Keep(NULL);
}
