// usage: reloader PLUGIN...
// Loads, calls and unloads the plugins in turn, for ever. With -DPLUGIN_BYTES=N it is a plugin.

#include <dlfcn.h>
#include <stdlib.h>

#include "tests/support/handshake.h"

#ifdef PLUGIN_BYTES

void Work(void) {
  for (int i = 0; i < 10; ++i) {
    void* block = malloc(PLUGIN_BYTES);
    Keep(block);
    free(block);
  }
  for (int i = 0; i < 100000; ++i) Keep(NULL);
}

#else

int main(int argc, char** argv) {
  for (long turn = 0; argc > 1; ++turn) {
    void* plugin = dlopen(argv[1 + turn % (argc - 1)], RTLD_NOW);
    if (plugin == NULL) return 1;
    ((void (*)(void))dlsym(plugin, "Work"))();
    dlclose(plugin);
  }
  return 2;
}

#endif
