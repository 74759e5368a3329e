#include <stdlib.h>

#include "tests/support/handshake.h"

void InPlugin(void) {
  for (int i = 0; i < 1000; i++) Keep(malloc(100));
}
