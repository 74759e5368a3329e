// Recursion whose stacks are nearly all distinct.
//
// `recursion F A` computes Fib(F) and Ackermann(3, A), and prints their numbers of calls.

#include <stdio.h>
#include <stdlib.h>

#include "tests/support/handshake.h"

static long fib_calls;
static long ackermann_calls;

long Fib(long n) {
  fib_calls++;
  return n <= 1 ? n : Fib(n - 1) + Fib(n - 2);
}

long Ackermann(long m, long n) {
  ackermann_calls++;
  if (m == 0) return n + 1;
  return n == 0 ? Ackermann(m - 1, 1) : Ackermann(m - 1, Ackermann(m, n - 1));
}

int main(int argc, char** argv) {
  AwaitGo();
  if (argc != 3) return 2;
  Fib(atoi(argv[1]));
  Ackermann(3, atoi(argv[2]));
  printf("%ld %ld\n", fib_calls, ackermann_calls);
  fflush(stdout);
  AwaitGo();
  return 0;
}
