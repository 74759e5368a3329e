// usage: live_blocks COUNT

#include <stdlib.h>

#include "tests/support/handshake.h"

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  for (long left = strtol(argv[1], NULL, 10); left > 0; --left) Keep(malloc(16));
  return 0;
}
