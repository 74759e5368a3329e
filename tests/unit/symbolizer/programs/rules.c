// Frames of each shape that a C compiler makes.

#include <stdlib.h>
#include <unistd.h>

#include "tests/support/handshake.h"

__attribute__((noinline)) void HugeFrame(void) {
  char buffer[200000];
  buffer[0] = (char)getpid();
  Keep(buffer);
}

__attribute__((noinline)) void Realigned(int size) {
  _Alignas(64) char aligned[64];
  char variable[size];
  aligned[0] = variable[0] = (char)getpid();
  Keep(aligned);
  Keep(variable);
}

__attribute__((noinline)) void Variable(int size) {
  char variable[size];
  variable[0] = (char)getpid();
  Keep(variable);
}

__attribute__((noinline)) long Branching(long a, long b) {
  if (a == 0) return b;
  for (long i = 0; i < a; i++) {
    if (getpid() == b) abort();
    b += getppid();
  }
  return a * b;
}

int main(int argc, char** argv) {
  Keep(argv);
  HugeFrame();
  Realigned(argc);
  Variable(argc);
  return Branching(argc, 0) == 1;
}
