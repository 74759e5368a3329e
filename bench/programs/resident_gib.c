// usage: resident_gib BLOCK_BYTES
// After a line of input, fills 2 GiB with blocks of that size. Then it maps and touches pages in a
// loop, and for each further line prints its longest step since the last, in seconds.

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "tests/support/handshake.h"

static double Seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const long size = strtol(argv[1], NULL, 10);
  AwaitGo();
  for (long left = 2L << 30; left > 0; left -= size) Keep(memset(malloc(size), 1, size));
  double longest = 0;
  struct pollfd input = {STDIN_FILENO, POLLIN, 0};
  for (char byte = 0;;) {
    const double began = Seconds();
    char* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = 1;
    munmap(page, 4096);
    free(memset(malloc(64), 1, 64));
    const double took = Seconds() - began;
    if (took > longest) longest = took;
    if (poll(&input, 1, 1) == 0) continue;
    if (read(STDIN_FILENO, &byte, 1) != 1) return 0;
    dprintf(STDOUT_FILENO, "%f\n", longest);
    longest = 0;
  }
}
