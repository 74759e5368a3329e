// usage: known_answers spin|spin_and_stay|heap|orphan|crowd|calls

#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tests/support/handshake.h"

#define OWN_FRAME __attribute__((noinline, noclone))

OWN_FRAME static void Spin(void) {
  const clock_t end = clock() + CLOCKS_PER_SEC;
  while (clock() < end) {
    for (int i = 0; i < 2000000; ++i) Keep(NULL);
  }
}

OWN_FRAME static void Outer(void) {
  Spin();
  Keep(NULL);
}

OWN_FRAME static void Churn(void) {
  for (int i = 0; i < 500; ++i) {
    void* block = malloc(24);
    Keep(block);
    free(block);
  }
}

OWN_FRAME static void Leak(void) {
  for (int i = 0; i < 10; ++i) Keep(calloc(4, 25));
}

static void* Allocate(void* unused) {
  Churn();
  Leak();
  return unused;
}

static void* OutliveMain(void* main_thread) {
  pthread_join((pthread_t)main_thread, NULL);
  Outer();
  for (int round = 0; round < 10000; ++round) {
    AwaitGo();
    Allocate(NULL);
  }
  exit(0);
}

static void* Interrupt(void* unused) {
  if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}) != 0) exit(3);
  while (usleep(2000) == 0) continue;
  return unused;
}

// The threads share one CPU. A real-time thread that keeps waking preempts them at any instruction,
// even where the kernel would otherwise wait for a better moment.
static void Crowd(void) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  if (sched_setaffinity(0, sizeof(one), &one) != 0) exit(3);
  pthread_t interrupter;
  pthread_create(&interrupter, NULL, Interrupt, NULL);
  pthread_t threads[32];
  for (int i = 0; i < 32; ++i) pthread_create(&threads[i], NULL, Allocate, NULL);
  for (int i = 0; i < 32; ++i) pthread_join(threads[i], NULL);
}

OWN_FRAME static int Counted(int value) {
  Keep(&value);
  return value + 1;
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  AwaitGo();
  pthread_t threads[4];
  if (strcmp(argv[1], "spin") == 0) {
    Outer();
  } else if (strcmp(argv[1], "spin_and_stay") == 0) {
    Outer();
    AwaitGo();
  } else if (strcmp(argv[1], "heap") == 0) {
    for (int i = 0; i < 4; ++i) pthread_create(&threads[i], NULL, Allocate, NULL);
    for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
  } else if (strcmp(argv[1], "crowd") == 0) {
    Crowd();
  } else if (strcmp(argv[1], "orphan") == 0) {
    pthread_create(&threads[0], NULL, OutliveMain, (void*)pthread_self());
    pthread_exit(NULL);
  } else {
    for (int i = 0; i < 1234;) i = Counted(i);
  }
  return 0;
}
