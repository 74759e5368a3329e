// Uses what a sanitizer watches: threads, the heap, and a library that the dynamic linker allocates
// for. With "leak" it loses a block.

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "tests/support/handshake.h"

extern "C" [[gnu::noinline]] void Allocate() {
  for (int i = 0; i < 500; i++) {
    void* block = std::malloc(40);
    Keep(block);
    std::free(block);
  }
}

int main(int argc, char** argv) {
  if (dlopen(argv[1], RTLD_NOW) == nullptr) return 1;
  std::thread(Allocate).join();
  Allocate();
  if (argc > 2) std::thread([] { Keep(std::malloc(77)); }).join();
  std::puts("finished");
}
