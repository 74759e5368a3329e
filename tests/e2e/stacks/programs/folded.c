// Linked with --icf=all, which leaves one copy of these two functions.

#include "tests/e2e/stacks/programs/spin.h"

WHOLE void Left(void) { REPEAT_FOR(50, 200000, Keep(0)); }
WHOLE void Right(void) { REPEAT_FOR(50, 200000, Keep(0)); }

int main(void) {
  Left();
  Right();
  return 0;
}
