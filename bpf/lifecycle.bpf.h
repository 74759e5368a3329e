#pragma once

// Keeps the targets current as processes fork, exec, unmap code and exit.

#include "bpf/target.bpf.h"

#define WITHOUT_COMMAND __builtin_offsetof(struct process_event, command_bytes)

static __always_inline void begin_process_event(struct process_event* event, enum event_type type,
                                                const struct caller* caller) {
  fill_header(&event->header, type, caller);
  struct task_struct* task = current_task();
  struct task_struct* leader = BPF_CORE_READ(task, group_leader);
  // The total holds the threads that are gone, and the leader goes last.
  event->cpu_ns = BPF_CORE_READ(task, signal, sum_sched_runtime) +
                  BPF_CORE_READ(task, se.sum_exec_runtime) +
                  (leader == task ? 0 : BPF_CORE_READ(leader, se.sum_exec_runtime));
  event->new_image = 0;
  event->child = 0;
  bpf_get_current_comm(event->name, PROFD_NAME_BYTES);
}

// A process_event that ends before its command, and so fits on a program's stack.
#define SHORT_EVENT(name)                  \
  __u64 name##_words[WITHOUT_COMMAND / 8]; \
  struct process_event* name = (struct process_event*)name##_words

static __always_inline __u32 next_image(void) { return __sync_fetch_and_add(&last_image, 2) + 2; }

static __always_inline void lose_process(const struct caller* caller) {
  struct losses* lost = losses_of(caller);
  if (lost) __sync_fetch_and_add(&lost->processes, 1);
}

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args* context) {
  struct caller caller;
  if (!find_caller(&caller)) return 0;
  struct task_struct* child = (struct task_struct*)context->args[1];
  if (BPF_CORE_READ(child, group_leader) != child) return 0;
  SHORT_EVENT(event);
  begin_process_event(event, EVENT_FORK, &caller);
  const __u32 pid = visible_id((__u64)child);
  event->child = pid;
  if (!(caller.target->flags & TARGET_FOLLOW_CHILDREN)) {
    send_urgently(event, WITHOUT_COMMAND);
    return 0;
  }
  const struct target target = {caller.target->recording, next_image(), caller.target->flags};
  event->new_image = target.image;
  if (bpf_map_update_elem(&targets, &pid, &target, BPF_ANY) != 0 ||
      send_urgently(event, WITHOUT_COMMAND) != 0) {
    bpf_map_delete_elem(&targets, &pid);
    lose_process(&caller);
  }
  return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args* context) {
  struct caller caller;
  if (!find_caller(&caller)) return 0;
  const __u32 image = next_image();
  struct process_event* event = bpf_ringbuf_reserve(&ring, sizeof(*event), 0);
  if (event) {
    struct task_struct* task = current_task();
    begin_process_event(event, EVENT_EXEC, &caller);
    event->replaced_leader = (int)context->args[1] != BPF_CORE_READ(task, pid);
    event->new_image = image;
    const __u64 arguments = BPF_CORE_READ(task, mm, arg_start);
    __u64 length = BPF_CORE_READ(task, mm, arg_end) - arguments;
    length = BOUNDED(length < PROFD_COMMAND_BYTES ? length : ~0ULL, PROFD_COMMAND_BYTES - 1);
    bpf_probe_read_user(event->command, length, (const void*)arguments);
    event->command_bytes = length;
    bpf_ringbuf_submit(event, BPF_RB_FORCE_WAKEUP);
  } else {
    lose_process(&caller);
  }
  caller.target->image = image;
  caller.target->epoch = 0;
  caller.target->code_pages = 0;
  return 0;
}

SEC("raw_tp/sched_process_exit")
int on_task_exit(struct bpf_raw_tracepoint_args* context) {
  struct caller caller;
  if (!find_caller(&caller)) return 0;
  SHORT_EVENT(event);
  begin_process_event(event, EVENT_THREAD_EXIT, &caller);
  // Several threads can see none left; only one can remove the target.
  struct task_struct* task = current_task();
  if (BPF_CORE_READ(task, signal, live.counter) == 0 &&
      bpf_map_delete_elem(&targets, &caller.pid) == 0) {
    event->header.type = EVENT_EXIT;
  } else if (BPF_CORE_READ(task, signal, flags) & SIGNAL_GROUP_EXIT) {
    return 0;
  }
  send_urgently(event, WITHOUT_COMMAND);
  return 0;
}

// Runs between a dlclose and a dlopen that puts as much code in the same place.
SEC("raw_tp/vm_unmapped_area")
int on_address_search(struct bpf_raw_tracepoint_args* context) {
  struct caller caller;
  if (find_caller(&caller) && runs_a_program()) check_for_unmapping(&caller);
  return 0;
}
