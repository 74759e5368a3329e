// usage: switcher PLUGIN
// Two threads wake each other without pause. After a line of input, the first thread runs the
// plugin.

#include <dlfcn.h>
#include <pthread.h>

#include "tests/support/handshake.h"

static int pipes[2][2];

static void* Answer(void* second) {
  const int side = second != NULL;
  char byte = 0;
  while (write(pipes[side][1], &byte, 1) == 1 && read(pipes[!side][0], &byte, 1) == 1) continue;
  return NULL;
}

int main(int count, char** arguments) {
  pthread_t thread;
  if (count != 2 || pipe(pipes[0]) != 0 || pipe(pipes[1]) != 0) return 1;
  pthread_create(&thread, NULL, Answer, NULL);
  pthread_create(&thread, NULL, Answer, pipes);
  AwaitGo();
  void (*enter)(void) = (void (*)(void))dlsym(dlopen(arguments[1], RTLD_NOW), "Enter");
  for (;;) enter();
}
