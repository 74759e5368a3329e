#pragma once

// Keeps each recording's targets current as processes fork, exec, unmap code and exit.

#include "bpf/scope.bpf.h"
#include "bpf/task_stack.bpf.h"
#include "bpf/thread_event.bpf.h"

// The tracepoint's arguments, for a callback that runs once for each recording's slot.
struct tracepoint_args {
  __u64 second;
  __u64 third;
};

static long follow_fork(__u32 slot, struct tracepoint_args* fork) {
  struct current current;
  if (!find_target_at(&current, slot)) return 0;
  if (!current.target && !(in_scope(&current) && adopt(&current))) return 0;
  struct task_struct* child = (struct task_struct*)fork->second;
  if (BPF_CORE_READ(child, group_leader) != child) return 0;

  struct process_event* event = SHORT_EVENT();
  begin_process_event(event, EVENT_FORK, &current);
  const struct target_key key = {visible_id((__u64)child), current.recording};
  event->child = key.pid;
  if (!(current.flags & RECORDING_FOLLOWS_CHILDREN) || !in_scope(&current)) {
    send_urgently(event, WITHOUT_COMMAND);
    return 0;
  }
  const struct target target = {.serial = next_serial()};
  event->new_serial = target.serial;
  if (bpf_map_update_elem(&targets, &key, &target, BPF_ANY) != 0 ||
      send_urgently(event, WITHOUT_COMMAND) != 0) {
    bpf_map_delete_elem(&targets, &key);
    lose_process(&current);
  }
  return 0;
}

static __always_inline void revoke(const struct current* current) {
  struct process_event* event = SHORT_EVENT();
  begin_process_event(event, EVENT_EXIT, current);
  event->revoked = 1;
  const struct target_key key = key_of(current);
  bpf_map_delete_elem(&targets, &key);
  send_urgently(event, WITHOUT_COMMAND);
}

static __always_inline long announce_exec(const struct current* current, __u32 serial,
                                          int old_tid) {
  struct process_event* event = bpf_ringbuf_reserve(&ring, sizeof(*event), 0);
  if (!event) return -1;
  struct task_struct* task = current_task();
  begin_process_event(event, EVENT_EXEC, current);
  event->replaced_leader = old_tid != BPF_CORE_READ(task, pid);
  event->new_serial = serial;
  const __u64 arguments = BPF_CORE_READ(task, mm, arg_start);
  __u64 length = BPF_CORE_READ(task, mm, arg_end) - arguments;
  length = BOUNDED(length < PROFD_COMMAND_BYTES ? length : ~0ULL, PROFD_COMMAND_BYTES - 1);
  bpf_probe_read_user(event->command, length, (const void*)arguments);
  event->command_bytes = length;
  // The target is added before the event is submitted, so that the daemon finds it in the map.
  const struct target_key key = key_of(current);
  const struct target target = {serial};
  if (bpf_map_update_elem(&targets, &key, &target, BPF_ANY) != 0) {
    bpf_ringbuf_discard(event, 0);
    return -1;
  }
  bpf_ringbuf_submit(event, BPF_RB_FORCE_WAKEUP);
  return 0;
}

static long follow_exec(__u32 slot, struct tracepoint_args* exec) {
  struct current current;
  if (!find_target_at(&current, slot)) return 0;
  if (!current.target && !((current.flags & RECORDING_ADOPTS_AT_EXEC) && in_scope(&current)))
    return 0;
  if (!owner_may_trace(&current, (struct linux_binprm*)exec->third)) {
    if (current.target) revoke(&current);
  } else if (announce_exec(&current, next_serial(), exec->second) != 0) {
    lose_process(&current);
    // With the old serial number, the new program's addresses would get the old program's names.
    if (current.target) current.target->serial = 0;
  }
  return 0;
}

static long settle_thread(__u32 slot, struct tracepoint_args* unused) {
  struct current current;
  if (!(recording_at(slot)->flags & RECORDING_SAMPLES_THREADS)) return 0;
  if (!find_target_at(&current, slot) || !current.target || is_muted(&current)) return 0;
  struct thread_event event = {.state = THREAD_ENDED};
  fill_thread_event(&event, &current, bpf_get_current_task_btf());
  if (send(&event, sizeof(event)) != 0) lose_thread_event(&current);
  if (typed_task()->signal->live.counter == 0) *process_watch(typed_task()->tgid) = 0;
  return 0;
}

static long follow_exit(__u32 slot, struct tracepoint_args* unused) {
  struct current current;
  if (!find_target_at(&current, slot) || !current.target) return 0;
  struct process_event* event = SHORT_EVENT();
  begin_process_event(event, EVENT_THREAD_EXIT, &current);
  struct task_struct* task = current_task();
  __sync_fetch_and_add(&current.target->ended_threads_ns, BPF_CORE_READ(task, se.sum_exec_runtime));
  if (BPF_CORE_READ(task, signal, live.counter) == 0) {
    // The kernel's total lacks the threads that are exiting along with this one.
    const __u64 ended_ns = current.target->ended_threads_ns;
    if (ended_ns > event->cpu_ns) event->cpu_ns = ended_ns;
    const struct target_key key = key_of(&current);
    const struct target exited = {current.target->serial, .start_time = process_start_time()};
    bpf_map_update_elem(&exited_targets, &key, &exited, BPF_ANY);
    // Several threads can each find that no thread is left, but only one can remove the target.
    if (bpf_map_delete_elem(&targets, &key) != 0) return 0;
    event->header.type = EVENT_EXIT;
  } else if (BPF_CORE_READ(task, signal, flags) & SIGNAL_GROUP_EXIT) {
    return 0;
  }
  send_urgently(event, WITHOUT_COMMAND);
  return 0;
}

static long follow_address_search(__u32 slot, struct tracepoint_args* unused) {
  struct current current;
  if (find_target_at(&current, slot) && current.target && runs_a_program()) {
    check_for_unmapping(&current);
  }
  return 0;
}

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args* context) {
  stay_on_task_stack(context, &no_tracepoints);
  struct tracepoint_args fork = {context->args[1]};
  bpf_loop(recording_slots, follow_fork, &fork, 0);
  return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args* context) {
  stay_on_task_stack(context, &no_tracepoints);
  struct tracepoint_args exec = {context->args[1], context->args[2]};
  bpf_loop(recording_slots, follow_exec, &exec, 0);
  return 0;
}

SEC("raw_tp/sched_process_exit")
int on_task_exit(struct bpf_raw_tracepoint_args* context) {
  stay_on_task_stack(context, &no_tracepoints);
  bpf_loop(recording_slots, settle_thread, NULL, 0);
  bpf_loop(recording_slots, follow_exit, NULL, 0);
  return 0;
}

// A dlclose followed by a dlopen of as much code leaves the count of code pages unchanged. This
// tracepoint fires between the two, when mmap looks for a free address.
SEC("raw_tp/vm_unmapped_area")
int on_address_search(struct bpf_raw_tracepoint_args* context) {
  stay_on_task_stack(context, &no_tracepoints);
  bpf_loop(recording_slots, follow_address_search, NULL, 0);
  return 0;
}
