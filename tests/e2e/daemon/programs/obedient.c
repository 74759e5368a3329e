// Obeys its arguments, or without any, each line of its input, and answers each with one line.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "tests/support/handshake.h"

#define WHOLE __attribute__((noipa))

static unsigned char malloc_code[64];

static long Milliseconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

WHOLE static void Spin(long cpu_milliseconds) {
  const long end = Milliseconds(CLOCK_THREAD_CPUTIME_ID) + cpu_milliseconds;
  while (Milliseconds(CLOCK_THREAD_CPUTIME_ID) < end) {
    for (int i = 0; i < 100000; i++) Keep(NULL);
  }
}

WHOLE static void Often(void) {
  void* block = malloc(24);
  Keep(block);
  free(block);
}

WHOLE static void Seldom(void) {
  void* block = malloc(40);
  Keep(block);
  free(block);
}

static void Allocate(long rounds) {
  for (long round = 0; round < rounds; round++) {
    for (int i = 0; i < 3; i++) Often();
    Seldom();
  }
}

static int IsProbed(void) { return memcmp(malloc_code, (const void*)malloc, sizeof malloc_code); }

// Whether a child that keeps allocating eventually loses the probes that it inherited.
static int ChildGetsClean(void) {
  if (fork() == 0) {
    for (int i = 0; i < 6000 && IsProbed(); i++) {
      Allocate(1);
      usleep(10000);
    }
    _exit(IsProbed() != 0);
  }
  int status = 1;
  wait(&status);
  return status == 0;
}

static const char* Obey(const char* order, const char* argument) {
  const long number = strtol(argument, NULL, 10);
  if (strcmp(order, "spin") == 0) Spin(number);
  if (strcmp(order, "allocate") == 0) Allocate(number);
  if (strcmp(order, "flood") == 0) {
    const long end = Milliseconds(CLOCK_MONOTONIC) + number;
    while (Milliseconds(CLOCK_MONOTONIC) < end) Allocate(10);
  }
  if (strcmp(order, "through") == 0) {
    void (*call_back)(void (*)(long), long) = dlsym(dlopen(argument, RTLD_NOW), "CallBack");
    call_back(Spin, 100);
  }
  if (strcmp(order, "lock") == 0 && mlockall(MCL_FUTURE) != 0) return "failed";
  if (strcmp(order, "hide") == 0) prctl(PR_SET_DUMPABLE, 0);
  if (strcmp(order, "exec") == 0) execl(argument, argument, NULL);
  if (strcmp(order, "probed") == 0) return IsProbed() ? "yes" : "no";
  if (strcmp(order, "fork") == 0) return ChildGetsClean() ? "clean" : "probed";
  if (strcmp(order, "root") == 0) return geteuid() == 0 ? "yes" : "no";
  return "done";
}

int main(int argc, char** argv) {
  memcpy(malloc_code, (const void*)malloc, sizeof malloc_code);
  if (argc == 3) return Obey(argv[1], argv[2]) == NULL;
  setvbuf(stdout, NULL, _IONBF, 0);
  setvbuf(stdin, NULL, _IONBF, 0);
  puts("ready");
  for (char line[4096]; fgets(line, sizeof line, stdin) != NULL;) {
    const char* order = strtok(line, " \n");
    const char* argument = strtok(NULL, "\n");
    puts(Obey(order, argument != NULL ? argument : ""));
  }
  return 0;
}
