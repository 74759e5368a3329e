// usage: spinner MILLISECONDS [LIBRARY]
// Spins in Spin, or in the library's Enter.

#include <dlfcn.h>
#include <stdlib.h>

#include "tests/e2e/service/programs/burn.h"

static __attribute__((noinline, noclone)) void Spin(long milliseconds) { Burn(milliseconds); }

int main(int argc, char** argv) {
  AwaitGo();
  void (*work)(long) = argc > 2 ? dlsym(dlopen(argv[2], RTLD_NOW), "Enter") : Spin;
  work(atol(argv[1]));
  return 0;
}
