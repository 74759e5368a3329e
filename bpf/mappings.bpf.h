#pragma once

// Reports mmap, munmap, mremap and brk as they return. The tracepoint slows every system call on
// the machine a little, so it is attached only while a recording needs it.

#include "bpf/call_stack.bpf.h"
#include "bpf/count.bpf.h"
#include "bpf/task_stack.bpf.h"

#define MAX_ERRNO 4095

// False for any other call.
static __always_inline int describe_mapping(struct mapping_event* event,
                                            const struct cpu_registers* cpu, __u64 result) {
  event->flags = call_argument(cpu, 3);
  if (cpu->system_call == SYSTEM_CALL_MMAP) {
    event->call = MAPPING_MAP;
    event->address = result;
    event->bytes = call_argument(cpu, 1);
    return 1;
  }
  if (cpu->system_call == SYSTEM_CALL_BRK) {
    event->call = MAPPING_BREAK;
    event->address = typed_task()->mm->start_brk;
    event->bytes = result - event->address;
    return 1;
  }
  event->old_address = call_argument(cpu, 0);
  event->old_bytes = call_argument(cpu, 1);
  if (cpu->system_call == SYSTEM_CALL_MREMAP) {
    event->call = MAPPING_REMAP;
    event->address = result;
    event->bytes = call_argument(cpu, 2);
    return 1;
  }
  event->call = MAPPING_UNMAP;
  return cpu->system_call == SYSTEM_CALL_MUNMAP;
}

static long report_mapping(__u32 slot, __u64* result) {
  struct current current;
  if (!(recording_at(slot)->flags & RECORDING_FOLLOWS_MAPPINGS)) return 0;
  if (!find_target_at(&current, slot) || !current.target) return 0;
  const struct cpu_registers* cpu = saved_registers(bpf_get_current_task_btf());
  struct mapping_event event = {};
  if (!describe_mapping(&event, cpu, *result) || runs_32_bit_code(cpu) || is_muted(&current))
    return 0;
  if (event.call != MAPPING_UNMAP) {
    event.stack = capture_call_stack(&current, SCRATCH_OF_MAPPINGS, COUNT_ALLOCATIONS);
  }
  fill_header(&event.header, EVENT_MAPPING, &current);
  if (send(&event, sizeof(event)) != 0) lose_heap_event(&current);
  return 0;
}

SEC("?raw_tp/sys_exit")
int on_call_exit(struct bpf_raw_tracepoint_args* context) {
  __u64 result = context->args[1];
  if (result >= -(__u64)MAX_ERRNO) return 0;
  stay_on_task_stack(context, &no_tracepoints);
  bpf_loop(recording_slots, report_mapping, &result, 0);
  return 0;
}
