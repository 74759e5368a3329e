// Recursion whose stacks are nearly all distinct.
//
//   recursion calls        Fib and Ackermann, whose numbers of calls it prints
//   recursion tree DEPTH   one block of 16 bytes from each of 2^DEPTH stacks

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/handshake.h"

static long fib_calls;
static long ackermann_calls;
void* volatile kept;

long Fib(long n) {
  fib_calls++;
  return n <= 1 ? n : Fib(n - 1) + Fib(n - 2);
}

long Ackermann(long m, long n) {
  ackermann_calls++;
  if (m == 0) return n + 1;
  return n == 0 ? Ackermann(m - 1, 1) : Ackermann(m - 1, Ackermann(m, n - 1));
}

void Leaf(void) { kept = malloc(16); }

void Branch(int depth) {
  if (depth == 0) {
    Leaf();
    return;
  }
  Branch(depth - 1);
  Branch(depth - 1);
}

int main(int argc, char** argv) {
  AwaitGo();
  if (argc == 3 && strcmp(argv[1], "tree") == 0) {
    Branch(atoi(argv[2]));
    return 0;
  }
  Fib(24);
  Ackermann(3, 4);
  printf("%ld %ld\n", fib_calls, ackermann_calls);
  fflush(stdout);
  AwaitGo();
  return 0;
}
