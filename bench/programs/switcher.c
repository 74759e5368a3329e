// usage: switcher switch|call|contend|block
// For each line of input, prints how many steps its threads have taken.

#define _GNU_SOURCE
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_long steps;
static atomic_int turn;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void* Switch(void* side) {
  const int mine = side != NULL;
  while (1) {
    while (turn != mine) syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, !mine, NULL);
    steps++;
    turn = !mine;
    syscall(SYS_futex, &turn, FUTEX_WAKE_PRIVATE, 1);
  }
}

static void* Call(void* unused) {
  (void)unused;
  for (;; steps++) syscall(SYS_getppid);
}

static void* Contend(void* unused) {
  (void)unused;
  for (;; steps++) {
    pthread_mutex_lock(&mutex);
    usleep(20000);
    pthread_mutex_unlock(&mutex);
    usleep(1000);
  }
}

static void* Block(void* unused) {
  (void)unused;
  while (1) syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, 0, NULL);
}

static void Start(void* (*function)(void*), int count) {
  pthread_t thread;
  for (int i = 0; i < count; i++) pthread_create(&thread, NULL, function, i == 0 ? NULL : &turn);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  if (strcmp(argv[1], "switch") == 0) Start(Switch, 2);
  if (strcmp(argv[1], "call") == 0) Start(Call, 1);
  if (strcmp(argv[1], "contend") == 0) Start(Contend, 2);
  if (strcmp(argv[1], "block") == 0) Start(Block, 5000);
  while (getchar() != EOF) dprintf(STDOUT_FILENO, "%ld\n", (long)steps);
}
