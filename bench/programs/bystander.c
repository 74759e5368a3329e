// Allocates and starts a process in every round, so that it needs the daemon in both ways. It
// prints a line after the first round, and its longest round in seconds once its input ends.

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double Seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double Round(void) {
  const double start = Seconds();
  for (int i = 0; i < 20000; i++) {
    void* volatile block = malloc(32);
    free(block);
  }
  if (system("exit") != 0) abort();
  return Seconds() - start;
}

int main(void) {
  Round();
  puts("ready");
  fflush(stdout);
  double longest = 0;
  for (struct pollfd input = {.events = POLLIN}; poll(&input, 1, 20) == 0;) {
    const double seconds = Round();
    if (seconds > longest) longest = seconds;
  }
  printf("%f\n", longest);
  return 0;
}
