// Times malloc and free, 16 frames deep, and prints the nanoseconds for a pair. With "empty" it
// first puts empty uprobes on itself: on malloc's entry and return, and on a jump in free.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "tests/support/handshake.h"

enum { PAIRS = 100000 };

static void ProbeSelf(const char* code, int on_return) {
  const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV}, {.code = BPF_JMP | BPF_EXIT}};
  union bpf_attr load = {.prog_type = BPF_PROG_TYPE_KPROBE,
                         .insn_cnt = 2,
                         .insns = (uintptr_t)nothing,
                         .license = (uintptr_t) "GPL"};
  char type[16] = "";
  FILE* source = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
  Dl_info library;
  if (!source || !fgets(type, sizeof type, source) || !dladdr(code, &library)) err(1, "uprobes");
  // In glibc, code lies at the same offset in the file as in memory.
  struct perf_event_attr probe = {.type = strtoul(type, NULL, 10),
                                  .size = sizeof probe,
                                  .config = on_return,
                                  .uprobe_path = (uintptr_t)library.dli_fname,
                                  .probe_offset = code - (const char*)library.dli_fbase};
  const long program = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load);
  const long event = syscall(SYS_perf_event_open, &probe, 0, -1, -1, 0);
  if (ioctl((int)event, PERF_EVENT_IOC_SET_BPF, program) != 0) err(1, "cannot place a probe");
}

__attribute__((noipa)) static void Descend(int depth) {
  if (depth > 0) Descend(depth - 1);
  for (int i = 0; depth == 0 && i < PAIRS; i++) {
    void* block = malloc(32);
    Keep(block);
    free(block);
  }
  Keep(NULL);
}

int main(int argc, char** argv) {
  if (argc > 1 && strcmp(argv[1], "empty") == 0) {
    static const char kTestThenJump[] = "\x48\x85\xff\x0f\x84";
    if (memcmp((const void*)free, kTestThenJump, 5) != 0) errx(1, "free begins in another way");
    ProbeSelf((const char*)malloc, 0);
    ProbeSelf((const char*)malloc, 1);
    ProbeSelf((const char*)free + 3, 0);
  }
  struct timespec start;
  struct timespec end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  Descend(11);
  clock_gettime(CLOCK_MONOTONIC, &end);
  printf("%ld\n", ((end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec) / PAIRS);
  return 0;
}
