// Fills its ring and starts children at the first "go", and starts two more at the second.

#include <stdlib.h>
#include <sys/wait.h>

#include "tests/support/handshake.h"

__attribute__((noipa)) static void Allocate(int count) {
  for (int i = 0; i < count; i++) {
    void* block = malloc(24);
    Keep(block);
    free(block);
  }
}

__attribute__((noipa)) static void AllocateInChild(void) {
  Allocate(1000);
  Keep(NULL);
}

static void RunChildren(const char* program, int pairs) {
  for (int i = 0; i < 2 * pairs; i++) {
    if (fork() == 0) {
      if (i % 2 == 0) execl(program, program, "child", NULL);
      AllocateInChild();
      _exit(0);
    }
    wait(NULL);
  }
}

int main(int argc, char** argv) {
  if (argc > 1) {
    AllocateInChild();
    return 0;
  }
  AwaitGo();
  Allocate(1000000);
  RunChildren(argv[0], 4);
  AwaitGo();
  RunChildren(argv[0], 1);
}
