// 900 small temporaries, then 100 blocks of 1 MiB that are all held at once.

#include <stdlib.h>

#include "tests/support/handshake.h"

enum { kTemporaries = 900, kBlocks = 100, kBlockSize = 1 << 20 };

__attribute__((noinline)) static void Churn(void) {
  for (int i = 0; i < kTemporaries; ++i) {
    void* block = malloc(16);
    Keep(block);
    free(block);
  }
}

__attribute__((noinline)) static void Hoard(void) {
  void* blocks[kBlocks];
  for (int i = 0; i < kBlocks; ++i) blocks[i] = malloc(kBlockSize);
  Keep(blocks);
  for (int i = 0; i < kBlocks; ++i) free(blocks[i]);
}

int main(void) {
  Churn();
  Hoard();
  return 0;
}
