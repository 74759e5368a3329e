#include <stdlib.h>

#include "tests/support/handshake.h"

void Part(void) { Keep(malloc(7)); }
