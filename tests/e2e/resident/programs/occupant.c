// usage: occupant parts|grow|peak|fill
// Has resident memory of every kind, in known amounts. Some is from before it says "ready".

#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "tests/support/handshake.h"

#define WHOLE __attribute__((noinline))
#define MIB ((size_t)1 << 20)

static char* Touch(char* memory, size_t bytes) {
  memset(memory, 1, bytes);
  Keep(memory);
  return memory;
}

// Without huge pages, only what is touched is resident.
static inline __attribute__((always_inline)) char* Map(size_t bytes, int flags) {
  char* memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
  madvise(memory, bytes, MADV_NOHUGEPAGE);
  return memory;
}

WHOLE void KeepBlocks(void) {
  for (int i = 0; i < 4096; i++) Touch(malloc(2048), 2048);
}

// The small blocks between them keep the allocator from giving the large ones back.
WHOLE void LeaveSlack(void) {
  static char* large[2048];
  for (int i = 0; i < 2048; i++) large[i] = Touch(malloc(3000), 3000);
  for (int i = 0; i < 2048; i++) {
    if (i % 4 != 0) free(large[i]);
  }
}

WHOLE void MapHalfTouched(void) { Touch(Map(8 * MIB, MAP_PRIVATE), 4 * MIB); }

WHOLE void MapOnlyRead(void) {
  const volatile char* memory = Map(16 * MIB, MAP_PRIVATE);
  for (size_t at = 0; at < 16 * MIB; at += 4096) (void)memory[at];
}

WHOLE void MapAndCut(void) {
  char* memory = Touch(Map(8 * MIB, MAP_PRIVATE), 8 * MIB);
  munmap(memory + MIB, 2 * MIB);
  madvise(memory + 5 * MIB, 3 * MIB, MADV_DONTNEED);
}

WHOLE char* MapSmall(void) { return Touch(Map(MIB, MAP_PRIVATE), MIB); }

WHOLE void Remap(void) { Touch(mremap(MapSmall(), MIB, 5 * MIB, MREMAP_MAYMOVE), 5 * MIB); }

WHOLE void MapAndUnmap(void) {
  munmap(Touch(Map(MIB, MAP_PRIVATE), MIB), MIB);
  Keep(NULL);
}

WHOLE void MapSegment(void) { Touch(Map(16384, MAP_PRIVATE), 16384); }

WHOLE void ShareSegment(void) { Touch(Map(16384, MAP_SHARED), 16384); }

static void* Return(void* unused) { return unused; }

WHOLE void ForgetThread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, Return, NULL);
  Keep(NULL);
}

static void* FillStack(void* barrier) {
  char frame[2 * MIB];
  Touch(frame, sizeof frame);
  pthread_barrier_wait(barrier);
  pause();
  return NULL;
}

WHOLE void StartThread(void) {
  static pthread_barrier_t barriers[2];
  static int started;
  pthread_barrier_t* barrier = &barriers[started++];
  pthread_barrier_init(barrier, NULL, 2);
  pthread_t thread;
  pthread_create(&thread, NULL, FillStack, barrier);
  pthread_barrier_wait(barrier);
}

WHOLE void Early(void) {
  Touch(Map(6 * MIB, MAP_PRIVATE), 6 * MIB);
  StartThread();
}

int main(int count, char** arguments) {
  if (count != 2) return 2;
  Early();
  char* reserved = Map(8 * MIB, MAP_PRIVATE);
  AwaitGo();
  if (strcmp(arguments[1], "fill") == 0) {
    Touch(reserved, 8 * MIB);
    AwaitGo();
    return 0;
  }
  // Before Linux 6.7 a thread's stack can get a huge page, which would dwarf the other growth.
  if (strcmp(arguments[1], "grow") == 0) prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  while (strcmp(arguments[1], "grow") == 0) {
    MapSegment();
    ShareSegment();
    ForgetThread();
    MapAndUnmap();
    usleep(4000);
  }
  KeepBlocks();
  LeaveSlack();
  MapHalfTouched();
  MapOnlyRead();
  MapAndCut();
  Remap();
  MapAndUnmap();
  Touch(Map(7 * MIB, MAP_SHARED), 7 * MIB);
  StartThread();
  AwaitGo();
  if (strcmp(arguments[1], "peak") != 0) return 0;
  char* last = Touch(malloc(40 * MIB), 40 * MIB);
  // Under emulation a reading takes longer.
  usleep(getenv("PROFD_GUEST_KERNEL") ? 5000000 : 400000);
  free(last);
  usleep(50000);
}
