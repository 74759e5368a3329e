// Heavy does three times as much as Light: of computing ("cpu") or of page faults ("faults").
// With "paths", it allocates once under each of 16,384 different stacks.

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/e2e/stacks/programs/spin.h"

WHOLE void Fault(long units) {
  const size_t size = (size_t)units * 250 * 4096;
  for (int round = 0; round < 4; round++) {
    char* pages = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += 4096) ((volatile char*)pages)[at] = 1;
    munmap(pages, size);
  }
}

WHOLE void Heavy(void (*work)(long)) {
  work(60);
  Keep(0);
}

WHOLE void Light(void (*work)(long)) {
  work(20);
  Keep(0);
}

void Descend(unsigned path);

WHOLE void Left(unsigned path) {
  Descend(path);
  Keep(0);
}

WHOLE void Right(unsigned path) {
  Descend(path);
  Keep(0);
}

WHOLE void Descend(unsigned path) {
  if (path == 1) {
    Keep(malloc(1));
  } else {
    (path % 2 ? Right : Left)(path / 2);
  }
  Keep(0);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  AwaitGo();
  if (!strcmp(argv[1], "paths")) {
    for (unsigned path = 1 << 14; path < 2 << 14; path++) Descend(path);
    return 0;
  }
  const int faults = !strcmp(argv[1], "faults");
  for (int round = 0; round < (faults ? 3 : 12); round++) {
    Heavy(faults ? Fault : Spin);
    Light(faults ? Fault : Spin);
  }
  return 0;
}
