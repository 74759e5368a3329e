// One thread is there before the profiler, one comes after, and one outlives the main thread.

#define _GNU_SOURCE
#include <pthread.h>

#include "tests/e2e/stacks/programs/spin.h"

static pthread_barrier_t go;
static pthread_t main_thread;

WHOLE void* Present(void* unused) {
  pthread_setname_np(pthread_self(), "present");
  pthread_barrier_wait(&go);
  Spin(100);
  return unused;
}

WHOLE void* Future(void* unused) {
  pthread_setname_np(pthread_self(), "future");
  Spin(100);
  return unused;
}

WHOLE void* Survivor(void* unused) {
  pthread_join(main_thread, 0);
  Spin(100);
  return unused;
}

int main(void) {
  main_thread = pthread_self();
  pthread_barrier_init(&go, 0, 2);
  pthread_t thread;
  pthread_create(&thread, 0, Present, 0);
  AwaitGo();
  pthread_barrier_wait(&go);
  pthread_create(&thread, 0, Future, 0);
  pthread_create(&thread, 0, Survivor, 0);
  pthread_exit(0);
}
