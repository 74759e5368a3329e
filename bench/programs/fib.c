// Built -O0, this calls fib 4,378,200 times.

int fib(int n) { return n <= 1 ? n : fib(n - 1) + fib(n - 2); }

int main(void) {
  int sum = 0;
  for (int i = 0; i < 200; ++i) sum += fib(20);
  return sum != 200 * 6765;
}
