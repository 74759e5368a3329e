// Loads libpython and unloads it unused, as a scan for plugins does. Then runs Python from it.

#include <dlfcn.h>
#include <stdlib.h>

#include "tests/support/handshake.h"

#ifndef LIBRARY
#define LIBRARY "libpython3.so"
#endif

static void AllocateForAWhile(void) {
  for (int i = 0; i < 20; ++i) {
    Keep(malloc(9));
    usleep(10000);
  }
}

int main(int count, char** arguments) {
  void* python = dlopen(LIBRARY, RTLD_NOW);
  AllocateForAWhile();
  dlclose(python);
  AllocateForAWhile();
  python = dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL);
  AllocateForAWhile();
  return ((int (*)(int, char**))dlsym(python, "Py_BytesMain"))(count, arguments);
}
