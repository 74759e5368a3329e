// Spins for two seconds, and prints the share of them that went in short interruptions.

#include <stdio.h>
#include <time.h>

enum { kShortestNs = 1000, kLongestNs = 100000 };  // Longer ones are another task's turn.

static long Nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(void) {
  const long duration = 2000000000;
  long stolen = 0;
  for (long last = Nanoseconds(), end = last + duration; last < end;) {
    const long gap = Nanoseconds() - last;
    if (gap > kShortestNs && gap < kLongestNs) stolen += gap;
    last += gap;
  }
  printf("%f\n", (double)stolen / (double)duration);
  return 0;
}
