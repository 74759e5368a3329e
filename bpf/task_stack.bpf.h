#pragma once

// From Linux 6.13 the JIT may give a function a "private stack", of which there is one for each
// CPU. If the program is preempted and another thread runs it on that CPU, the two overwrite each
// other's frames, which can crash the kernel. A program that holds a tail call gets no private
// stack, so each preemptible program begins with one, into an array that stays empty.

#include "bpf/maps.bpf.h"

// An array serves one type of program only.
MAP(no_probes, BPF_MAP_TYPE_PROG_ARRAY, __u32, __u32, 1, 0);
MAP(no_tracepoints, BPF_MAP_TYPE_PROG_ARRAY, __u32, __u32, 1, 0);

static __always_inline void stay_on_task_stack(void* context, void* empty_array) {
  bpf_tail_call(context, empty_array, 0);
}
