// Says "ready", waits in the named way for each line of input, allocates 1000 times, and says
// "done". It fails if a wait is cut short or its state is disturbed.

#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "tests/support/handshake.h"

struct Allocator {
  void* (*allocate)(size_t);
};
static volatile struct Allocator global_allocator;
static volatile struct Allocator* saved;

static void Require(int condition, const char* what) {
  if (condition) return;
  perror(what);
  exit(1);
}

static void Say(const char* line) { Require(write(1, line, strlen(line)) > 0, "write"); }

__attribute__((noinline)) static void Allocate(void) {
  for (int i = 0; i < 1000; i++) {
    void* block = saved != NULL ? saved->allocate(40) : malloc(40);
    Keep(block);
    free(block);
  }
}

static void Wait(const char* way) {
  if (strcmp(way, "epoll") == 0) {
    const int set = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(set, EPOLL_CTL_ADD, 0, &event);
    Require(epoll_wait(set, &event, 1, -1) == 1, way);
    close(set);
  } else if (strcmp(way, "poll") == 0) {
    Require(poll(&(struct pollfd){.events = POLLIN}, 1, 600000) == 1, way);
  } else if (strcmp(way, "sleep") == 0) {
    while (poll(&(struct pollfd){.events = POLLIN}, 1, 0) == 0) Require(usleep(200000) == 0, way);
  } else if (strcmp(way, "signal") == 0) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    Require(sigwaitinfo(&wanted, NULL) == SIGUSR1, way);
  }
}

// Classic BPF that kills for one system call. musl has no kernel headers to take this from.
static void Forbid(unsigned call) {
  const struct {
    unsigned short code;
    unsigned char yes, no;
    unsigned value;
  } steps[] = {{0x20, 0, 0, 0}, {0x15, 0, 1, call}, {6, 0, 0, 0x80000000}, {6, 0, 0, 0x7fff0000}};
  const struct {
    unsigned short count;
    const void* steps;
  } filter = {4, steps};
  Require(syscall(SYS_seccomp, 1, 0, &filter) == 0, "seccomp");
}

static void Serve(const char* way) {
  Say("ready\n");
  for (char byte = 0;; Say("done\n")) {
    errno = EDOM;
    Wait(way);
    if (read(0, &byte, 1) != 1) _exit(errno == EDOM ? 0 : 1);
    Require(errno == EDOM, "errno");
    Allocate();
  }
}

static void ServeInHandler(int signal) { Serve(signal == SIGUSR2 ? "read" : ""); }

int main(int argc, char** argv) {
  const char* way = argc > 1 ? argv[1] : "read";
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR1);
  sigprocmask(SIG_BLOCK, &blocked, NULL);
  if (strcmp(way, "global_pointer") == 0) saved = &global_allocator;
  if (strcmp(way, "heap_pointer") == 0) saved = malloc(sizeof(*saved));
  if (saved != NULL) saved->allocate = malloc;
  if (strcmp(way, "mild_filter") == 0) Forbid(SYS_reboot);
  if (strcmp(way, "harsh_filter") == 0) Forbid(SYS_memfd_create);
  if (strcmp(way, "handler") == 0) {
    signal(SIGUSR2, ServeInHandler);
    raise(SIGUSR2);
  }
  if (strcmp(way, "signal_stack") == 0) {
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = ServeInHandler, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR2);
  }
  Serve(way);
}
