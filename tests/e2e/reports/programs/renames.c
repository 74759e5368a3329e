// One thread works under four names, each given in another way, with no pause between them.

#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

#include "tests/support/handshake.h"

static pthread_barrier_t turn;
static long spin_ms;

__attribute__((noinline)) void Step(void) {
  void* block = malloc(1000);
  Keep(block);
  free(block);
}

static void Work(int units) {
  for (int i = 0; i < units * 100; ++i) Step();
  const clock_t end = clock() + units * spin_ms * (CLOCKS_PER_SEC / 1000);
  while (clock() < end) continue;
}

static void* Worker(void* unused) {
  Work(1);
  pthread_setname_np(pthread_self(), "parse");
  Work(3);
  prctl(PR_SET_NAME, "render");
  Work(2);
  pthread_barrier_wait(&turn);
  pthread_barrier_wait(&turn);
  Work(4);
  prctl(PR_SET_NAME, "parse");
  Work(3);
  return unused;
}

int main(int argc, char** argv) {
  spin_ms = argc > 1 ? atol(argv[1]) : 0;
  pthread_barrier_init(&turn, NULL, 2);
  pthread_t worker;
  pthread_create(&worker, NULL, Worker, NULL);
  pthread_barrier_wait(&turn);
  // For another thread, this writes to /proc.
  pthread_setname_np(worker, "store");
  pthread_barrier_wait(&turn);
  return pthread_join(worker, NULL);
}
