#include "site.h"

int fib(int n) { return n <= 1 ? n : fib(n - 1) + fib(n - 2); }

int main(void) {
  AwaitGo();
  int sum = 0;
  for (int i = 0; i < 5; ++i) sum += fib(12);
  return sum != 5 * 144;
}
