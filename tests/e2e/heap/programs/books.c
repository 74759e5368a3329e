// usage: books SEED
// Four threads allocate at random, and free each other's blocks. Prints, for each site:
// NAME CALLS BYTES LIVE_BLOCKS LIVE_BYTES

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "site.h"

// Each is used if the allocator has it.
#define OPTIONAL __attribute__((weak))
OPTIONAL void* mallocx(size_t size, int flags);
OPTIONAL void* rallocx(void* block, size_t size, int flags);
OPTIONAL void sdallocx(void* block, size_t size, int flags);
OPTIONAL void* tc_malloc(size_t size);
OPTIONAL void* mi_zalloc(size_t size);
OPTIONAL void* mi_malloc_aligned(size_t size, size_t alignment);
OPTIONAL void* OperatorNew(size_t size) __asm__("_Znwm");
OPTIONAL void SizedDelete(void* block, size_t size) __asm__("_ZdlPvm");

enum { kThreads = 4, kSteps = 1500, kSlots = 64 };

SITE void* Malloc(size_t size) { return Kept(malloc(size)); }
SITE void* Calloc(size_t size) { return Kept(calloc(size / 2, 2)); }
SITE void* AlignedAlloc(size_t size) { return Kept(aligned_alloc(64, size)); }
SITE void* New(size_t size) { return OperatorNew && SizedDelete ? Kept(OperatorNew(size)) : NULL; }
SITE void* Mallocx(size_t size) { return mallocx ? Kept(mallocx(size, 0)) : NULL; }
SITE void* TcMalloc(size_t size) { return tc_malloc ? Kept(tc_malloc(size)) : NULL; }
SITE void* MiZalloc(size_t size) { return mi_zalloc ? Kept(mi_zalloc(size)) : NULL; }

SITE void* MiAligned(size_t size) {
  return mi_malloc_aligned ? Kept(mi_malloc_aligned(size, 128)) : NULL;
}

SITE void* PosixMemalign(size_t size) {
  void* block = NULL;
  return posix_memalign(&block, 32, size) == 0 ? block : NULL;
}

SITE void* Realloc(void* block, size_t size) {
  return Kept(rallocx && block && size % 4 == 0 ? rallocx(block, size, 0) : realloc(block, size));
}

struct Site {
  const char* name;
  void* (*allocate)(size_t size);
  atomic_size_t calls, bytes;
};

#define ROW(function) \
  { .name = #function, .allocate = (function) }
static struct Site sites[] = {{.name = "Realloc"}, ROW(Malloc),   ROW(Calloc),  ROW(AlignedAlloc),
                              ROW(PosixMemalign),  ROW(New),      ROW(Mallocx), ROW(TcMalloc),
                              ROW(MiZalloc),       ROW(MiAligned)};
enum { kSites = sizeof sites / sizeof *sites };

static struct Slot {
  pthread_mutex_t lock;
  void* block;
  size_t size;
  const struct Site* site;
} slots[kSlots];

static void Release(const struct Slot* slot) {
  if (slot->block && slot->site->allocate == New) {
    SizedDelete(slot->block, slot->size);
  } else if (slot->block && slot->site->allocate == Mallocx) {
    sdallocx(slot->block, slot->size, 0);
  } else {
    free(slot->block);
  }
}

static void Refill(struct Slot* slot, struct Site* site, size_t size) {
  if (site->allocate || (slot->block && slot->site->allocate == New)) {
    Release(slot);
    slot->block = NULL;
  }
  slot->block = site->allocate ? site->allocate(size) : Realloc(slot->block, size);
  slot->size = size;
  slot->site = site;
  if (!slot->block) return;
  site->calls += 1;
  site->bytes += size;
}

static void* Work(void* state) {
  for (int step = 0; step < kSteps; ++step) {
    struct Slot* slot = &slots[rand_r(state) % kSlots];
    struct Site* site = &sites[rand_r(state) % kSites];
    const int largest = 1 << (rand_r(state) % 8 == 0 ? 18 : rand_r(state) % 11);
    pthread_mutex_lock(&slot->lock);
    Refill(slot, site, 2 * (size_t)(1 + rand_r(state) % largest));
    pthread_mutex_unlock(&slot->lock);
  }
  return NULL;
}

static void PrintBooks(const struct Site* site) {
  size_t blocks = 0;
  size_t bytes = 0;
  for (const struct Slot* slot = slots; slot < slots + kSlots; ++slot) {
    if (!slot->block || slot->site != site) continue;
    blocks += 1;
    bytes += slot->size;
  }
  printf("%s %zu %zu %zu %zu\n", site->name, (size_t)site->calls, (size_t)site->bytes, blocks,
         bytes);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  pthread_t threads[kThreads];
  unsigned states[kThreads];
  for (int i = 0; i < kThreads; ++i) {
    states[i] = (unsigned)strtoul(argv[1], NULL, 10) * kThreads + i;
    pthread_create(&threads[i], NULL, Work, &states[i]);
  }
  for (int i = 0; i < kThreads; ++i) pthread_join(threads[i], NULL);
  for (int i = 0; i < kSites; ++i) PrintBooks(&sites[i]);
}
