#pragma once

// Makes targets of processes that the daemon did not list by PID, such as those of a cgroup.

#include "bpf/target.bpf.h"

#define WITHOUT_COMMAND __builtin_offsetof(struct process_event, command_bytes)

// A process_event that ends before its command, and so fits on a program's stack.
#define SHORT_EVENT() ((struct process_event*)(__u64[WITHOUT_COMMAND / 8]){})

static __always_inline void begin_process_event(struct process_event* event, enum event_type type,
                                                const struct current* current) {
  fill_header(&event->header, type, current);
  struct task_struct* task = current_task();
  struct task_struct* leader = BPF_CORE_READ(task, group_leader);
  // The total holds the threads that are gone, and the leader goes last.
  event->cpu_ns = BPF_CORE_READ(task, signal, sum_sched_runtime) +
                  BPF_CORE_READ(task, se.sum_exec_runtime) +
                  (leader == task ? 0 : BPF_CORE_READ(leader, se.sum_exec_runtime));
  event->peak_pages = BPF_CORE_READ(task, signal, maxrss);
  event->cgroup = bpf_get_current_cgroup_id();
  event->new_serial = 0;
  event->child = 0;
  bpf_get_current_comm(event->name, PROFD_NAME_BYTES);
}

static __always_inline __u32 next_serial(void) { return __sync_fetch_and_add(&last_serial, 2) + 2; }

static __always_inline void lose_process(const struct current* current) {
  struct losses* lost = losses_of(current);
  if (lost) __sync_fetch_and_add(&lost->processes, 1);
}

// Process 0 is the idle task, or one outside the daemon's PID namespace.
static __always_inline int in_scope(const struct current* current) {
  if (current->pid == 0 || recording_at(current->recording)->number != current->recording) return 0;
  return !(current->flags & RECORDING_IN_CGROUP) ||
         bpf_current_task_under_cgroup(&cgroups, current->recording % PROFD_MAX_RECORDINGS) == 1;
}

static __always_inline int is_exiting(void) { return typed_task()->flags & PF_EXITING; }

static __always_inline __u64 process_start_time(void) {
  struct task_struct* task = current_task();
  return BPF_CORE_READ(task, group_leader, start_time);
}

// Whether the recording's owner could trace the process after this exec.
static __always_inline int owner_may_trace(const struct current* current,
                                           struct linux_binprm* exec) {
  if (!(current->flags & RECORDING_UNPRIVILEGED)) return 1;
  const struct recording* owner = recording_at(current->recording);
  struct task_struct* task = current_task();
  const struct cred* cred = BPF_CORE_READ(task, cred);
  __u64 capabilities = ~0ULL;
  bpf_core_read(&capabilities, sizeof(capabilities), &cred->cap_permitted);
  return !(
      BPF_CORE_READ_BITFIELD_PROBED(exec, secureexec) | capabilities |
      (BPF_CORE_READ(exec, interp_flags) & BINPRM_FLAGS_ENFORCE_NONDUMP) |
      (BPF_CORE_READ(cred, uid.val) ^ owner->uid) | (BPF_CORE_READ(cred, euid.val) ^ owner->uid) |
      (BPF_CORE_READ(cred, gid.val) ^ owner->gid) | (BPF_CORE_READ(cred, egid.val) ^ owner->gid));
}

// Makes a target of a process that is in scope, if the recording allows. True if it now is one.
static __always_inline int adopt(struct current* current) {
  if (!(current->flags & RECORDING_ADOPTS_ANY)) return 0;
  // During an exec the daemon would read the next program's mappings, so on_exec adds the process.
  struct task_struct* task = current_task();
  if (BPF_CORE_READ_BITFIELD_PROBED(task, in_execve)) return 0;
  struct process_event* event = SHORT_EVENT();
  begin_process_event(event, EVENT_ADOPT, current);
  const struct target_key key = key_of(current);
  const struct target target = {.serial = next_serial()};
  event->new_serial = target.serial;
  // Of two threads that race here, one tells the daemon.
  if (bpf_map_update_elem(&targets, &key, &target, BPF_NOEXIST) == 0 &&
      send_urgently(event, WITHOUT_COMMAND) != 0) {
    bpf_map_delete_elem(&targets, &key);
  }
  current->target = bpf_map_lookup_elem(&targets, &key);
  if (!current->target) lose_process(current);
  return current->target != NULL;
}

static __always_inline int find_exited(struct current* current) {
  const struct target_key key = key_of(current);
  current->target = bpf_map_lookup_elem(&exited_targets, &key);
  return current->target && current->target->start_time == process_start_time();
}
