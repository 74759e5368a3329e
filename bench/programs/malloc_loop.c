// usage: malloc_loop THREADS PAIRS
// The threads share so many pairs of malloc and free, made from 512 stacks of about 16 frames in a
// random order, with 64 blocks live in each thread.

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

#include "tests/support/handshake.h"

#define NOINLINE __attribute__((noipa))

enum { kLive = 64, kBurst = 4 };

struct Worker {
  void* live[kLive];
  unsigned next;
};
typedef void Step(struct Worker* worker, unsigned path, int depth);

static NOINLINE void Allocate(struct Worker* worker, unsigned path) {
  for (int i = 0; i < kBurst; i++) {
    void** slot = &worker->live[worker->next++ % kLive];
    free(*slot);
    *slot = malloc(16 + path % 16 * 8);
  }
}

static Step* const kSteps[8];

// Three levels choose among eight functions, and eight more always take the first.
#define STEP(name)                                                                  \
  static NOINLINE void name(struct Worker* worker, unsigned path, int depth) {      \
    if (depth == 0) {                                                               \
      Allocate(worker, path);                                                       \
    } else {                                                                        \
      kSteps[depth > 3 ? 0 : path >> (3 * depth - 3) & 7](worker, path, depth - 1); \
    }                                                                               \
    Keep(#name);                                                                    \
  }
STEP(A)
STEP(B)
STEP(C)
STEP(D)
STEP(E)
STEP(F)
STEP(G)
STEP(H)
static Step* const kSteps[8] = {A, B, C, D, E, F, G, H};

static void* Work(void* pairs) {
  struct Worker worker = {0};
  uint64_t random = 1;
  for (long done = 0; done < *(long*)pairs; done += kBurst) {
    random = random * 6364136223846793005 + 1442695040888963407;
    A(&worker, random >> 40, 11);
  }
  return NULL;
}

int main(int argc, char** argv) {
  const int count = argc == 3 ? atoi(argv[1]) : 0;
  if (count < 1 || count > 64) return 2;
  long pairs = atol(argv[2]) / count;
  pthread_t threads[64];
  for (int i = 1; i < count; i++) pthread_create(&threads[i], NULL, Work, &pairs);
  Work(&pairs);
  for (int i = 1; i < count; i++) pthread_join(threads[i], NULL);
}
