#pragma once

// Notes the position in the in-process library's events at which a thread was renamed. The library
// cannot do that itself, because another thread may rename this one through /proc.

#include "bpf/target.bpf.h"
#include "bpf/task_stack.bpf.h"

DAEMON_MAP(rename_watches, __u32, struct rename_watch, 32768);

struct {
  __uint(type, BPF_MAP_TYPE_QUEUE);
  __uint(max_entries, PROFD_MAX_RENAMES);
  __type(value, struct thread_rename);
} renames SEC(".maps");

static __always_inline __u32 innermost_id(struct task_struct* task) {
  struct pid* pid = BPF_CORE_READ(task, thread_pid);
  struct upid* id = (void*)pid + bpf_core_field_offset(struct pid, numbers) +
                    BPF_CORE_READ(pid, level) * bpf_core_type_size(struct upid);
  return BPF_CORE_READ(id, nr);
}

// Runs before the name changes, and in the thread's own process.
SEC("raw_tp/task_rename")
int on_rename(struct bpf_raw_tracepoint_args* context) {
  stay_on_task_stack(context, &no_tracepoints);
  struct task_struct* task = (struct task_struct*)context->args[0];
  const __u32 pid = visible_id((__u64)BPF_CORE_READ(task, group_leader));
  struct rename_watch* watch = bpf_map_lookup_elem(&rename_watches, &pid);
  if (!watch || !runs_a_program()) return 0;
  struct thread_rename rename = {pid, visible_id((__u64)task), innermost_id(task)};
  // This read fails once the session has ended and its memory is unmapped.
  if (bpf_probe_read_user(&rename.stamp, sizeof(rename.stamp), (const void*)watch->stamp_address)) {
    return 0;
  }
  BPF_CORE_READ_STR_INTO(&rename.old_name, task, comm);
  bpf_probe_read_kernel_str(rename.new_name, PROFD_NAME_BYTES, (const void*)context->args[1]);
  if (bpf_map_push_elem(&renames, &rename, 0) != 0) __sync_fetch_and_add(&watch->lost, 1);
  return 0;
}
