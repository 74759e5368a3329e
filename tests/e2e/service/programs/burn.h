#pragma once

#include <time.h>

#include "tests/support/handshake.h"

static inline __attribute__((always_inline)) void Burn(long milliseconds) {
  const clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);
  while (clock() < end) {
    for (int i = 0; i < 200000; ++i) Keep(NULL);
  }
}
