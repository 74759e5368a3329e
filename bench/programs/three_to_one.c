// Two functions that do the same work, one three times as much of it as the other.

static volatile long sink;

__attribute__((noipa)) static void Heavy(long rounds) {
  for (long i = 0; i < rounds; i++) sink = i;
}

__attribute__((noipa)) static void Light(long rounds) {
  for (long i = 0; i < rounds; i++) sink = i;
}

int main(void) {
  for (int i = 0; i < 300; i++) {
    Heavy(15000000);
    Light(5000000);
  }
  return 0;
}
