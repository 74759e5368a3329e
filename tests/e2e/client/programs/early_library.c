// Allocates before main.

#include <stdlib.h>

#include "tests/support/handshake.h"

int early_blocks;

__attribute__((constructor)) static void AllocateEarly(void) {
  for (; early_blocks < 7; ++early_blocks) Keep(malloc(100));
}
