#pragma once

// Reports the kernel's account of a thread's time.

#include "bpf/target.bpf.h"

// The thread's ID in its own PID namespace.
static __always_inline __u32 own_id(struct task_struct* task) {
  struct pid* pid = BPF_CORE_READ(task, thread_pid);
  struct upid* id = (void*)pid + bpf_core_field_offset(struct pid, numbers) +
                    BPF_CORE_READ(pid, level) * bpf_core_type_size(struct upid);
  return BPF_CORE_READ(id, nr);
}

static __always_inline __u64 switches_of(struct task_struct* task) {
  return *(volatile __u64*)&task->nvcsw + *(volatile __u64*)&task->nivcsw;
}

static __always_inline void fill_thread_event(struct thread_event* event,
                                              const struct current* current,
                                              struct task_struct* task) {
  fill_header(&event->header, EVENT_THREAD_STATE, current);
  event->start_time = task->start_time;
  event->running_ns = task->se.sum_exec_runtime;
  event->runnable_ns =
      bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : 0;
  event->switches = switches_of(task);
  event->voluntary_switches = task->nvcsw;
  event->own_tid = own_id(task);
  bpf_core_read(event->name, PROFD_NAME_BYTES, &task->comm);
}

static __always_inline void lose_thread_event(const struct current* current) {
  struct losses* lost = losses_of(current);
  if (lost) __sync_fetch_and_add(&lost->thread_events, 1);
}
