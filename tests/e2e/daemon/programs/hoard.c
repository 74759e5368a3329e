// usage: hoard DEPTH BLOCKS
// Keeps one block from each of 2 ^ DEPTH distinct stacks, and then BLOCKS more from one stack. It
// prints its longest pause in seconds, and waits for a line or the end of its input.

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tests/support/handshake.h"

#define FRAME __attribute__((noipa)) static void

FRAME Leaf(void) { Keep(malloc(24)); }
FRAME Right(int depth);

FRAME Left(int depth) {
  if (depth == 0) {
    Leaf();
  } else {
    Left(depth - 1);
    Right(depth - 1);
  }
  Keep("left");
}

FRAME Right(int depth) {
  if (depth == 0) {
    Leaf();
  } else {
    Left(depth - 1);
    Right(depth - 1);
  }
  Keep("right");
}

static double Seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

__attribute__((noipa)) static double Hoard(long blocks) {
  double longest = 0;
  double last = Seconds();
  for (long made = 1; made <= blocks; ++made) {
    Keep(malloc(8));
    if (made % 1000 != 0) continue;
    const double now = Seconds();
    if (now - last > longest) longest = now - last;
    last = now;
  }
  return longest;
}

int main(int argc, char** argv) {
  static char buffer[BUFSIZ];
  if (argc != 3) return 2;
  setvbuf(stdout, buffer, _IOLBF, sizeof buffer);
  Left(atoi(argv[1]));
  printf("%.4f\n", Hoard(atol(argv[2])));
  AwaitGo();
  return 0;
}
