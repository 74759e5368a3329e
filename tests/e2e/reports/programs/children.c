// usage: children COUNT BYTES [COUNT BYTES]...
// Runs children one after another, each of which holds BYTES for a moment. Then awaits the go.

#include <stdlib.h>
#include <sys/wait.h>

#include "tests/support/handshake.h"

int main(int argc, char** argv) {
  for (int i = 1; i + 1 < argc; i += 2) {
    const long bytes = atol(argv[i + 1]);
    for (long left = atol(argv[i]); left > 0; --left) {
      if (fork() == 0) {
        void* block = bytes > 0 ? malloc(bytes) : NULL;
        Keep(block);
        free(block);
        _exit(0);
      }
      wait(NULL);
    }
  }
  AwaitGo();
  return 0;
}
