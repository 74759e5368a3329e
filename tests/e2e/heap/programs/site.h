#pragma once

#include <string.h>

#include "tests/support/handshake.h"

// A function that stays a frame of its own, under its own name.
#define SITE __attribute__((noipa))

// Hides a value from the compiler, which would otherwise fold or warn about the call that takes it.
static inline size_t Opaque(size_t value) {
  __asm__ volatile("" : "+r"(value));
  return value;
}

static inline void* OpaqueNull(void) {
  void* null = 0;
  __asm__ volatile("" : "+r"(null));
  return null;
}

// Keeps the allocation, and the frame of the function that made it.
static inline void* Kept(void* block) {
  Keep(block);
  return block;
}

struct Scenario {
  const char* name;
  void (*run)(void);
};

// Runs the scenario that the first argument names.
static inline int RunScenario(const struct Scenario* scenarios, size_t count, int argc,
                              char** argv) {
  for (size_t i = 0; argc > 1 && i < count; ++i) {
    if (strcmp(scenarios[i].name, argv[1]) != 0) continue;
    scenarios[i].run();
    return 0;
  }
  return 2;
}

#define SCENARIO_MAIN(scenarios)                                                        \
  int main(int argc, char** argv) {                                                     \
    return RunScenario(scenarios, sizeof(scenarios) / sizeof *(scenarios), argc, argv); \
  }
