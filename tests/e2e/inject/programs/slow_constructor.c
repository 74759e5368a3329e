// Its constructor says "constructing", and returns when the process gets SIGUSR1.

#include <signal.h>
#include <unistd.h>

static volatile sig_atomic_t released;

static void Release(int signal) { released = signal; }

__attribute__((constructor)) static void Construct(void) {
  signal(SIGUSR1, Release);
  if (write(1, "constructing\n", 13) < 0) _exit(1);
  while (!released) usleep(1000);
}
