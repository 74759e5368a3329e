// Calls of the C allocation functions, in scenarios with known answers.

#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

#include "site.h"

static void InThreads(int count, void* (*work)(void*)) {
  pthread_t threads[4];
  for (int i = 0; i < count; ++i) pthread_create(&threads[i], NULL, work, NULL);
  for (int i = 0; i < count; ++i) pthread_join(threads[i], NULL);
}

SITE void* Hoard(void* unused) {
  for (int i = 0; i < 100000; ++i) Keep(malloc(4));
  return unused;
}

// With one arena and no thread caches, each thread is handed what another has just freed.
SITE void* Trade(void* unused) {
  for (int i = 0; i < 5000; ++i) {
    void* block = Kept(malloc(32));
    if (i % 2 == 0) block = Kept(realloc(block, 200));
    if (i % 10 != 1) free(block);
  }
  return unused;
}

SITE void ReallocOfNull(void) { Keep(realloc(OpaqueNull(), 10)); }
SITE void Memalign(void) { Keep(memalign(64, 20)); }
SITE void SmallMemalign(void) { Keep(memalign(8, 25)); }
SITE void AlignedAlloc(void) { Keep(aligned_alloc(32, 32)); }
SITE void Calloc(void) { Keep(calloc(7, 9)); }
SITE void ReallocArray(void) { Keep(reallocarray(OpaqueNull(), 6, 11)); }
SITE void Valloc(void) { Keep(valloc(70)); }
SITE void Pvalloc(void) { Keep(pvalloc(80)); }

SITE void PosixMemalign(void) {
  void* block = NULL;
  if (posix_memalign(&block, 128, 90) == 0) Keep(block);
}

SITE void GrowAndFree(void) { free(Kept(realloc(Kept(malloc(100)), 200000))); }
SITE void ReallocToNothing(void) { Keep(realloc(Kept(malloc(110)), Opaque(0))); }
SITE void FailedMalloc(void) { Keep(malloc(Opaque(SIZE_MAX / 2))); }
SITE void FailedRealloc(void) { Keep(realloc(Kept(malloc(120)), Opaque(SIZE_MAX / 2))); }

static void EachFunction(void) {
  void (*const sites[])(void) = {ReallocOfNull,   Memalign,     SmallMemalign, AlignedAlloc,
                                 Calloc,          ReallocArray, Valloc,        Pvalloc,
                                 PosixMemalign,   GrowAndFree,  FailedMalloc,  FailedRealloc,
                                 ReallocToNothing};
  for (int round = 0; round < 3; ++round) {
    for (size_t i = 0; i < sizeof sites / sizeof *sites; ++i) sites[i]();
  }
}

SITE void Early(void** blocks) {
  for (int i = 0; i < 50; ++i) blocks[i] = malloc(1000);
}

SITE void Late(void** blocks) {
  for (int i = 1; i < 50; ++i) free(blocks[i]);
  Keep(realloc(blocks[0], 2000));
  Keep(malloc(1000));
}

SITE void Left(int depth);
SITE void Right(int depth);

static inline __attribute__((always_inline)) void Branch(int depth) {
  if (depth == 0) {
    free(Kept(malloc(8)));
    return;
  }
  Left(depth - 1);
  Right(depth - 1);
  Keep(NULL);
}

void Left(int depth) { Branch(depth); }
void Right(int depth) { Branch(depth); }

SITE void Flood(void) {
  AwaitGo();
  for (int i = 0; i < 200000; ++i) free(Kept(malloc(16)));
  AwaitGo();
}

static void TwoThreads(void) { InThreads(2, Hoard); }
static void FourThreads(void) { InThreads(4, Trade); }
static void ManyStacks(void) { Left(14); }

static void BeforeAttach(void) {
  void* blocks[50];
  Early(blocks);
  AwaitGo();
  Late(blocks);
}

static const struct Scenario kScenarios[] = {
    {"two_threads", TwoThreads},     {"four_threads", FourThreads}, {"each_function", EachFunction},
    {"before_attach", BeforeAttach}, {"many_stacks", ManyStacks},   {"flood", Flood}};
SCENARIO_MAIN(kScenarios)
