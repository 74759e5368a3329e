// Processes and threads that come and go.

#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "site.h"

// An inlined function would be a row of its own.
#define ALLOCATE(count) \
  for (int i = 0; i < (count); ++i) Keep(malloc(100))

SITE void Before(void) { ALLOCATE(10); }
SITE void After(void) { ALLOCATE(20); }
SITE void InChild(void) { ALLOCATE(30); }
SITE void InNewImage(void) { ALLOCATE(40); }
SITE void InThread(void) { ALLOCATE(50); }
SITE void InRound(void) { ALLOCATE(25); }
SITE void* Inherited(void) { return Kept(malloc(5000)); }

// One round for each line of input.
static void Rounds(void) {
  char byte = 0;
  while (write(STDOUT_FILENO, "ready\n", 6) == 6 && read(STDIN_FILENO, &byte, 1) == 1) InRound();
}

static void NewImage(void) {
  InNewImage();
  Rounds();
}

static void AwaitChild(pid_t child) {
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) abort();
}

static void* ExecSelf(void* unused) {
  execl("/proc/self/exe", "lives", "new_image", NULL);
  _exit(1);
  return unused;
}

static void Fork(void) {
  void* block = Inherited();
  const pid_t child = fork();
  if (child == 0) {
    free(block);
    InChild();
    Rounds();
    _exit(0);
  }
  AwaitChild(child);
  After();
}

static void Spawn(void) {
  Before();
  const pid_t child = vfork();
  if (child == 0) ExecSelf(NULL);
  AwaitChild(child);
  After();
}

static void Exec(void) {
  Before();
  ExecSelf(NULL);
}

static void InOneThread(void* (*work)(void*)) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, work, NULL) != 0 || pthread_join(thread, NULL) != 0) abort();
}

static void ExecFromThread(void) {
  Before();
  InOneThread(ExecSelf);
}

static pthread_key_t key;

SITE void AtThreadExit(void* block) {
  free(block);
  ALLOCATE(1);
}

SITE void* ShortLived(void* unused) {
  pthread_setspecific(key, malloc(64));
  InThread();
  return unused;
}

static void Threads(void) {
  pthread_key_create(&key, AtThreadExit);
  for (int i = 0; i < 20; ++i) InOneThread(ShortLived);
}

static void* OutliveMain(void* main_thread) {
  pthread_join(*(pthread_t*)main_thread, NULL);
  // The test lets this go on once it has seen the profiler catch up.
  AwaitGo();
  InThread();
  return NULL;
}

static void MainExits(void) {
  static pthread_t main_thread;
  main_thread = pthread_self();
  AwaitGo();
  Before();
  pthread_t thread;
  pthread_create(&thread, NULL, OutliveMain, &main_thread);
  pthread_exit(NULL);
}

static const struct Scenario kScenarios[] = {
    {"fork", Fork},         {"spawn", Spawn},
    {"exec", Exec},         {"exec_from_thread", ExecFromThread},
    {"threads", Threads},   {"main_exits", MainExits},
    {"new_image", NewImage}};
SCENARIO_MAIN(kScenarios)
