// Says "ready", and waits in the named way. It succeeds if SIGUSR2's handler ends that wait.

#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t handled;
static void Handle(int signal) { handled = signal; }

static int Listener(void) {
  const int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  // Given only the family, the kernel chooses a name.
  const struct sockaddr address = {.sa_family = AF_UNIX};
  if (bind(listener, &address, sizeof address.sa_family) != 0 || listen(listener, 1) != 0) _exit(2);
  return listener;
}

// With a timeout, a wait on a socket fails on any stop.
static int TimedSocket(void) {
  int ends[2] = {-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  const struct timeval patience = {.tv_sec = 600};
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  return ends[0];
}

static long Wait(const char* way) {
  struct epoll_event event;
  char byte = 0;
  if (strcmp(way, "epoll") == 0) return epoll_wait(epoll_create1(0), &event, 1, 600000);
  if (strcmp(way, "sleep") == 0) return nanosleep(&(struct timespec){.tv_sec = 600}, NULL);
  if (strcmp(way, "read") == 0) return read(0, &byte, 1);
  if (strcmp(way, "accept") == 0) return accept(Listener(), NULL, NULL);
  if (strcmp(way, "recv") == 0) return recv(TimedSocket(), &byte, 1, 0);
  return pause();
}

int main(int argc, char** argv) {
  sigaction(SIGUSR2, &(struct sigaction){.sa_handler = Handle}, NULL);
  if (argc != 2 || write(1, "ready\n", 6) != 6) return 2;
  return Wait(argv[1]) == -1 && errno == EINTR && handled == SIGUSR2 ? 0 : 1;
}
