// usage: turns ROUNDS FIRST OTHER
// Loads two libraries in turn at one address, faster than the daemon hears of it.

#include <dlfcn.h>
#include <stdlib.h>

#include "tests/e2e/stacks/programs/spin.h"

static void* address;

WHOLE void Use(const char* path, long microseconds) {
  void* library = dlopen(path, RTLD_NOW);
  void* enter = library ? dlsym(library, "Enter") : NULL;
  if (!enter || (address && enter != address)) exit(1);
  address = enter;
  ((void (*)(long))enter)(microseconds);
  dlclose(library);
  Keep(0);
}

WHOLE void UseFirst(const char* path, long microseconds) {
  Use(path, microseconds);
  Keep(0);
}

WHOLE void UseOther(const char* path, long microseconds) {
  Use(path, microseconds);
  Keep(0);
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  AwaitGo();
  for (int round = 0; round < atoi(argv[1]); round++) {
    // Some turns are too short to be sampled at all.
    UseFirst(argv[2], rand() % 3 * 600);
    UseOther(argv[3], rand() % 3 * 1200);
  }
  return 0;
}
