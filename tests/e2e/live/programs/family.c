// A parent that does nothing, and descendants that work when it is told to by a line of its input:
//   work         Its child and grandchild each allocate 100 blocks in Serve, and spin.
//   flood        They allocate for 300 ms, the child in Serve and the grandchild in Greet.
//   fork         A new child allocates 50 blocks in Greet, and ends.
//   vfork        A child shares the parent's memory for 100 ms, and then runs true.
//   serve        The parent itself allocates a block.
//   exec PATH    A new child runs PATH, which must be this program, and goes on allocating in Tick.

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "tests/support/handshake.h"

#define WHOLE __attribute__((noipa))

static int orders[2][2];
static int answers[2];

WHOLE static void Serve(int blocks) {
  for (int i = 0; i < blocks; i++) {
    void* block = malloc(32);
    Keep(block);
    free(block);
  }
}

WHOLE static void Greet(int blocks) {
  for (int i = 0; i < blocks; i++) {
    void* block = malloc(48);
    Keep(block);
    free(block);
  }
}

WHOLE static void Tick(void) {
  Keep(malloc(16));
  usleep(5000);
}

static long Milliseconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

WHOLE static void Spin(void) {
  const long end = Milliseconds(CLOCK_THREAD_CPUTIME_ID) + 100;
  while (Milliseconds(CLOCK_THREAD_CPUTIME_ID) < end) {
    for (int i = 0; i < 100000; i++) Keep(NULL);
  }
}

static void Obey(int generation) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (char order = 0;
       write(answers[1], "", 1) == 1 && read(orders[generation][0], &order, 1) == 1;) {
    if (order == 'w') {
      Serve(100);
      Spin();
    }
    const long end = Milliseconds(CLOCK_MONOTONIC) + (order == 'f' ? 300 : 0);
    while (Milliseconds(CLOCK_MONOTONIC) < end) (generation == 0 ? Serve : Greet)(10);
  }
  _exit(0);
}

static void AwaitBoth(void) {
  char answer = 0;
  for (int i = 0; i < 2; i++) {
    if (read(answers[0], &answer, 1) != 1) _exit(1);
  }
}

static void OrderBoth(const char* order) {
  if (write(orders[0][1], order, 1) != 1 || write(orders[1][1], order, 1) != 1) _exit(1);
  AwaitBoth();
}

static void SleepForGood(int number) {
  Keep(&number);
  puts("ready");
  for (;;) pause();
}

// A thread on a signal stack is never made to load the library.
static void HideFromInjection(void) {
  static char stack[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, NULL);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = SleepForGood, .sa_flags = SA_ONSTACK}, NULL);
  raise(SIGUSR1);
}

// NOLINTBEGIN(*vfork,*Vfork): the lingering child is what is tested.
WHOLE static pid_t SpawnSlowly(void) {
  const pid_t child = vfork();
  if (child != 0) return child;
  usleep(100000);
  execl("/bin/true", "true", NULL);
  _exit(1);
}
// NOLINTEND(*vfork,*Vfork)

int main(int argc, char** argv) {
  if (argc > 1 && strcmp(argv[1], "tick") == 0) {
    for (;;) Tick();
  }
  setvbuf(stdout, NULL, _IONBF, 0);
  if (argc > 1 && strcmp(argv[1], "hide") == 0) HideFromInjection();
  setvbuf(stdin, NULL, _IONBF, 0);
  if (pipe(orders[0]) != 0 || pipe(orders[1]) != 0 || pipe(answers) != 0) return 1;
  if (fork() == 0) Obey(fork() == 0);
  AwaitBoth();
  puts("ready");
  // On the stack, what the dynamic linker left in it could pass for a saved pointer to malloc.
  static char line[4096];
  for (; fgets(line, sizeof line, stdin) != NULL; puts("done")) {
    const char* order = strtok(line, " \n");
    if (strcmp(order, "work") == 0 || strcmp(order, "flood") == 0) OrderBoth(order);
    if (strcmp(order, "fork") == 0) {
      const pid_t child = fork();
      if (child == 0) {
        Greet(50);
        _exit(0);
      }
      waitpid(child, NULL, 0);
    }
    if (strcmp(order, "serve") == 0) Serve(1);
    if (strcmp(order, "vfork") == 0) waitpid(SpawnSlowly(), NULL, 0);
    if (strcmp(order, "exec") == 0 && fork() == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      const char* path = strtok(NULL, "\n");
      execl(path, path, "tick", NULL);
    }
  }
  return 0;
}
