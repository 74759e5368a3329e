// usage: alternator epoll|recv|read none|stack|signal_stack
// Waits on two sockets in turn, each time for a moment, until its input ends. The calls differ only
// in their first argument. With a stack named, a handler that runs there interrupts them. It fails
// if a wait misses its byte, or has an error that no signal explains.

#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { kPatienceSeconds = 30 };

static int requests[2];
static int sockets[2][2];
static int sets[2];
static int signalled;
static pthread_t waiter;
static volatile int leftover;

static void Require(int condition, const char* what) {
  if (condition) return;
  perror(what);
  exit(1);
}

// The result stays in the register of the first argument, for rt_sigreturn.
static int Handle(void) { return leftover; }

static void* Reply(void* unused) {
  for (unsigned char turn = 0; read(requests[0], &turn, 1) == 1;) {
    if (signalled) {
      usleep(1);
      pthread_kill(waiter, SIGUSR1);
      usleep(1);
    }
    Require(write(sockets[turn][1], "x", 1) == 1, "reply");
  }
  return unused;
}

static long Wait(const char* way, int turn) {
  static struct epoll_event event;
  static char byte;
  if (strcmp(way, "recv") == 0) return recv(sockets[turn][0], &byte, 1, 0);
  if (strcmp(way, "epoll") == 0) {
    const int ready = epoll_wait(sets[turn], &event, 1, kPatienceSeconds * 1000);
    if (ready != 1) return ready;
  }
  return read(sockets[turn][0], &byte, 1);
}

static void OpenSocket(int turn) {
  const struct timeval patience = {.tv_sec = kPatienceSeconds};
  Require(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets[turn]) == 0, "socketpair");
  setsockopt(sockets[turn][0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  sets[turn] = epoll_create1(0);
  epoll_ctl(sets[turn], EPOLL_CTL_ADD, sockets[turn][0], &(struct epoll_event){.events = EPOLLIN});
}

int main(int argc, char** argv) {
  Require(argc == 3 && pipe(requests) == 0, "usage");
  const char* way = argv[1];
  signalled = strcmp(argv[2], "none") != 0;
  const int on_signal_stack = strcmp(argv[2], "signal_stack") == 0;
  static char stack[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
  const struct sigaction action = {.sa_handler = (void (*)(int))(void (*)(void))Handle,
                                   .sa_flags = on_signal_stack ? SA_ONSTACK : 0};
  sigaction(SIGUSR1, &action, NULL);
  OpenSocket(0);
  OpenSocket(1);
  waiter = pthread_self();
  pthread_t replier = 0;
  pthread_create(&replier, NULL, Reply, NULL);
  Require(write(1, "ready\n", 6) == 6, "write");

  for (unsigned char turn = 0; poll(&(struct pollfd){.events = POLLIN}, 1, 0) <= 0; turn ^= 1) {
    const int other = strcmp(way, "epoll") == 0 ? sets[turn ^ 1] : sockets[turn ^ 1][0];
    leftover = on_signal_stack ? requests[1] : other;
    Require(write(requests[1], &turn, 1) == 1, "request");
    long result = 0;
    while ((result = Wait(way, turn)) < 0 && signalled && errno == EINTR) continue;
    Require(result == 1, way);
  }
}
