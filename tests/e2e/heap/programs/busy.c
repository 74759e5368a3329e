// Spends a quarter of a second of CPU time in the allocator.

#include <stdlib.h>
#include <time.h>

#include "site.h"

SITE void Churn(void) {
  static void* blocks[512];
  const clock_t end = clock() + CLOCKS_PER_SEC / 4;
  while (clock() < end) {
    for (size_t i = 0; i < 512; ++i) blocks[i] = malloc(16 + i * 37 % 3000);
    for (size_t i = 0; i < 512; ++i) free(blocks[i * 7 % 512]);
  }
}

int main(void) {
  Churn();
  Keep(NULL);
}
