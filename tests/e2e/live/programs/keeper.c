// A service with a full cache of 100 large blocks and a small leak. Each 5 ms it renews one entry
// and leaks one block. With the argument "busy" it also allocates without pause. With the path of
// part.c's library, it calls that once and ends at once.

#include <dlfcn.h>
#include <stdlib.h>

#include "tests/support/handshake.h"

enum { kEntries = 100 };

__attribute__((noipa)) static void Remember(int round) {
  static void* cache[kEntries];
  free(cache[round % kEntries]);
  cache[round % kEntries] = malloc(100000);
  Keep(cache);
}

__attribute__((noipa)) static void Forget(void) { Keep(malloc(100)); }

__attribute__((noipa)) static void Touch(void* block) { Keep(block); }

__attribute__((noipa)) static void Churn(void) {
  for (int i = 0; i < 100000; i++) {
    void* block = malloc(64);
    Touch(block);
    free(block);
  }
}

int main(int argc, char** argv) {
  if (argc > 1 && argv[1][0] == '/') {
    void (*part)(void) = dlsym(dlopen(argv[1], RTLD_NOW), "Part");
    part();
    _exit(0);
  }
  for (int round = 0; round < kEntries; round++) Remember(round);
  AwaitGo();
  for (int round = 0;; round = (round + 1) % kEntries) {
    Remember(round);
    Forget();
    argc > 1 ? Churn() : (void)usleep(5000);
  }
}
