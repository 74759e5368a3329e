#pragma once

// For the C and C++ programs that tests attach to.

#include <unistd.h>

// Prints "ready" and waits for a line or the end of the input. It allocates nothing.
static inline void AwaitGo(void) {
  static const char kReady[] = "ready\n";
  if (write(STDOUT_FILENO, kReady, sizeof kReady - 1) < 0) _exit(1);
  char byte = 0;
  while (read(STDIN_FILENO, &byte, 1) == 1 && byte != '\n') continue;
}

// Keeps the compiler from removing an allocation, or from turning the previous call into a jump.
static inline void Keep(const void* pointer) { __asm__ volatile("" : : "r"(pointer) : "memory"); }
