// Stops, then calls every allocator function that it can find, on fast, slow and failing paths.

#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>

#include "tests/support/handshake.h"

void* OperatorNew(size_t size) __asm__("_Znwm") __attribute__((weak));
void* NothrowNew(size_t size, const void* tag) __asm__("_ZnwmRKSt9nothrow_t") __attribute__((weak));
void* AlignedNew(size_t size, size_t alignment) __asm__("_ZnwmSt11align_val_t")
    __attribute__((weak));

static volatile size_t too_much = SIZE_MAX / 2 + 1;
static void* volatile nothing;

static void Release(void* block) {
  Keep(block);
  free(block);
}

static void CallAll(size_t size) {
  Release(malloc(size));
  Release(calloc(1, size));
  Release(realloc(realloc(realloc(nothing, size), size + 1), 40));
  Release(reallocarray(nothing, 1, size));
  Release(memalign(8, size));
  Release(memalign(256, size));
  Release(valloc(size));
  void* block = NULL;
  if (posix_memalign(&block, 64, size) == 0) Release(block);
  if (OperatorNew && NothrowNew && AlignedNew) {
    Release(OperatorNew(size));
    Release(NothrowNew(size, NULL));
    Release(AlignedNew(size, 64));
  }
}

static void* CallWithAllSizes(void* unused) {
  const size_t sizes[] = {24, 1100};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; ++i) CallAll(sizes[i]);
  Release(malloc(40000));
  Release(malloc(1 << 20));
  Release(memalign(64, 1 << 20));
  Release(malloc(too_much));
  Release(calloc(too_much, 2));
  return unused;
}

int main(int argc, char** argv) {
  // With an argument, the paths for threaded programs are taken.
  pthread_t thread;
  if (argc > 1 && pthread_create(&thread, NULL, CallWithAllSizes, argv) == 0) {
    pthread_join(thread, NULL);
  }
  CallWithAllSizes(NULL);
  if (raise(SIGSTOP) != 0) return 1;
  CallWithAllSizes(NULL);
  Release(malloc(24));
  Keep(malloc(24));
  _exit(0);
}
