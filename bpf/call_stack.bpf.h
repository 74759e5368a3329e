#pragma once

// The stack of the running thread, from a tracepoint within its system call.

#include "bpf/own_script.bpf.h"

struct call_scratch {
  struct walk walk;
  struct script_walk script;
  struct cpu_registers user;
};

// One for each CPU and program is enough, since the kernel never runs a tracepoint's program twice
// at once on a CPU.
enum { SCRATCH_OF_RELEASES, SCRATCH_OF_MAPPINGS, CALL_SCRATCH_USERS };
MAP(call_scratch, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct call_scratch, CALL_SCRATCH_USERS, 0);

#define FIRST_CALL_SLOT 128

static __always_inline __u64 capture_call_stack(const struct current* current, __u32 user,
                                                __u16 kind) {
  struct call_scratch* scratch = bpf_map_lookup_elem(&call_scratch, &user);
  if (!scratch) return STACK_LOST;
  bpf_probe_read_kernel(&scratch->user, sizeof(scratch->user),
                        saved_registers(bpf_get_current_task_btf()));
  struct walk* walk = &scratch->walk;
  check_for_unmapping(current);
  walk->window_bytes = 0;
  begin_stack(walk, current, kind);
  load_registers(&walk->stack.state, &scratch->user);
  walk->stack.state.pc -= SYSTEM_CALL_BYTES;
  walk_mixed_stack(walk, &scratch->script, script_layout_of(current), current);
  return deliver_stack(walk, &scratch->script.stack, current, FIRST_CALL_SLOT + user);
}
