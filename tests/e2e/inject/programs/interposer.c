// Like a sanitizer, it intercepts much of libc, and is not ready until its constructor has run.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

typedef uintptr_t Function(uintptr_t, uintptr_t, uintptr_t, uintptr_t);

#define INTERCEPT(name)                                                            \
  static Function* real_##name;                                                    \
  __attribute__((constructor)) static void Find_##name(void) {                     \
    real_##name = (Function*)dlsym(RTLD_NEXT, #name);                              \
  }                                                                                \
  Function Intercept_##name __asm__(#name);                                        \
  uintptr_t Intercept_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d) { \
    return real_##name(a, b, c, d);                                                \
  }

INTERCEPT(dl_iterate_phdr)
INTERCEPT(clock_gettime)
INTERCEPT(getauxval)
INTERCEPT(getrlimit)
INTERCEPT(pthread_key_create)
INTERCEPT(pthread_setspecific)
INTERCEPT(memcmp)
INTERCEPT(memset)
INTERCEPT(strlen)
