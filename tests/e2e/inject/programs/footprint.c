// Starts 100 threads that allocate. Prints the KiB of address space that the process then has, or
// has locked. Fails if it cannot get a large block afterwards.

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/support/handshake.h"

enum { kThreads = 100 };
static pthread_barrier_t barrier;

static void* Allocate(void* unused) {
  Keep(malloc(10));
  pthread_barrier_wait(&barrier);
  pause();
  return unused;
}

int main(void) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 128 << 10);
  pthread_barrier_init(&barrier, NULL, kThreads + 1);
  for (int i = 0; i < kThreads; i++) {
    pthread_t thread;
    if (pthread_create(&thread, &attributes, Allocate, NULL) != 0) return 1;
  }
  pthread_barrier_wait(&barrier);
  const char* field = "VmSize:";
#ifdef LOCKS
  if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0) return 2;
  field = "VmLck:";
#endif
  char line[256];
  for (FILE* status = fopen("/proc/self/status", "r"); fgets(line, sizeof line, status) != NULL;) {
    if (strncmp(line, field, strlen(field)) == 0) fputs(line + strlen(field), stdout);
  }
#ifndef LOCKS
  void* volatile block = malloc(200 << 20);
  if (block == NULL) return 3;
#endif
  return 0;
}
