#pragma once

// Finds out who held a lock: the thread that wakes its waiters has just released it. Only a futex
// on which a thread has been sampled is watched, and only until its next wake-up, so there is at
// most one walk for each sample.

#include "bpf/call_stack.bpf.h"
#include "bpf/task_stack.bpf.h"

#define WATCHED_FUTEXES 65536

static __u8 watched_futexes[WATCHED_FUTEXES];  // By hash.

// Takes the process's ID in the initial namespace.
static __always_inline __u8* futex_watch(__u32 pid, __u64 address) {
  return &watched_futexes[BOUNDED(mix(pid, address) >> 40, WATCHED_FUTEXES - 1)];
}

static __always_inline void watch_futex(__u32 pid, __u64 address) {
  *process_watch(pid) = pid;
  *futex_watch(pid, address) = 1;
}

static long report_release(__u32 slot, void* unused) {
  struct current current;
  if (!(recording_at(slot)->flags & RECORDING_SAMPLES_THREADS)) return 0;
  if (!find_target_at(&current, slot) || !current.target || is_muted(&current)) return 0;
  if (!runs_a_program()) return 0;
  struct release_event event = {.futex =
                                    call_argument(saved_registers(bpf_get_current_task_btf()), 0)};
  event.stack = capture_call_stack(&current, SCRATCH_OF_RELEASES, COUNT_WAITS);
  fill_header(&event.header, EVENT_RELEASE, &current);
  bpf_get_current_comm(event.name, PROFD_NAME_BYTES);
  send(&event, sizeof(event));
  return 0;
}

// FUTEX_WAKE, its bitset and requeueing kinds, and FUTEX_UNLOCK_PI.
static __always_inline int wakes_futex(const struct cpu_registers* cpu) {
  const __u64 waking = 1 << 1 | 1 << 3 | 1 << 4 | 1 << 5 | 1 << 7 | 1 << 10;
  return cpu->system_call == SYSTEM_CALL_FUTEX && (waking >> (call_argument(cpu, 1) & 15) & 1);
}

SEC("?raw_tp/sched_waking")
int on_waking(struct bpf_raw_tracepoint_args* context) {
  const __u32 pid = bpf_get_current_pid_tgid() >> 32;
  if (pid == 0 || *process_watch(pid) != pid) return 0;
  const struct cpu_registers* cpu = saved_registers(bpf_get_current_task_btf());
  if (!wakes_futex(cpu)) return 0;
  __u8* watch = futex_watch(pid, call_argument(cpu, 0));
  if (!*watch) return 0;
  *watch = 0;
  stay_on_task_stack(context, &no_tracepoints);
  bpf_loop(recording_slots, report_release, NULL, 0);
  return 0;
}
