#include "site.h"

int fib(int n) { return n <= 1 ? n : fib(n - 1) + fib(n - 2); }

// Its first instruction heads a loop with two ends.
__attribute__((naked, used)) void Spin(void) {
  __asm__("1: dec %rdi; jz 2f; dec %rsi; jnz 1b; ret; 2: ret");
}

int main(void) {
  AwaitGo();
  int sum = 0;
  for (int i = 0; i < 5; ++i) sum += fib(12);
  return sum != 5 * 144;
}
