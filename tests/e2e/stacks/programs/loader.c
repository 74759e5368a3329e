// Loads, runs and unloads two libraries in turn, and prints where each one's code was.

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/e2e/stacks/programs/spin.h"

WHOLE void Use(const char* path) {
  void* library = dlopen(path, RTLD_NOW);
  if (!library) exit(1);
  void* enter = dlsym(library, "Enter");
  printf("%p\n", enter);
  ((void (*)(void))enter)();
  dlclose(library);
  Keep(0);
}

WHOLE void UseFirst(const char* path) {
  Use(path);
  Keep(0);
}

WHOLE void UseOther(const char* path) {
  Use(path);
  Keep(0);
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  AwaitGo();
  for (int round = 0; round < 2; round++) {
    UseFirst(argv[1]);
    UseOther(argv[2]);
  }
  return 0;
}
