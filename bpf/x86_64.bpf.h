#pragma once

// Everything in the BPF programs that depends on the processor.

#include "bpf/kernel.bpf.h"
#include "unwind/walk.h"

// The kernel's layout, which is fixed by its ABI.
struct cpu_registers {
  __u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
  __u64 system_call, ip, cs, flags, sp, ss;
};

struct sample_context {
  struct cpu_registers registers;
  __u64 period;
};

#define BREAKPOINT_BYTE 0xcc
#define USER32_CODE_SEGMENT 0x23
#define SYSTEM_CALL_BYTES 2
#define SYSTEM_CALL_MMAP 9
#define SYSTEM_CALL_MUNMAP 11
#define SYSTEM_CALL_BRK 12
#define SYSTEM_CALL_MREMAP 25
#define SYSTEM_CALL_EXECVE 59
#define SYSTEM_CALL_FUTEX 202
#define SYSTEM_CALL_RESTART 219
#define SYSTEM_CALL_EXECVEAT 322

static __always_inline int in_user_mode(const struct cpu_registers* cpu) { return cpu->cs & 3; }

// Such code has 4-byte words on its stack, which the walk would misread.
static __always_inline int runs_32_bit_code(const struct cpu_registers* cpu) {
  return (__u16)cpu->cs == USER32_CODE_SEGMENT;
}

// After an exec the registers are the new program's, which has made no call.
static __always_inline int in_system_call(const struct cpu_registers* cpu) {
  return (__s64)cpu->system_call >= 0 && cpu->system_call != SYSTEM_CALL_EXECVE &&
         cpu->system_call != SYSTEM_CALL_EXECVEAT;
}

static __always_inline __u64 call_argument(const struct cpu_registers* cpu, int index) {
  const __u64 arguments[] = {cpu->di, cpu->si, cpu->dx, cpu->r10, cpu->r8, cpu->r9};
  return arguments[index];
}

// What the kernel saved when the thread last left user space.
static __always_inline const struct cpu_registers* saved_registers(struct task_struct* task) {
  return (const struct cpu_registers*)bpf_task_pt_regs(task);
}

// glibc and musl keep a thread's control block just above its stack.
static __always_inline __u64 thread_block(struct task_struct* task) {
  return BPF_CORE_READ(task, thread.fsbase);
}

static __always_inline void load_registers(struct unwind_state* state,
                                           const struct cpu_registers* cpu) {
  state->pc = cpu->ip;
  state->regs[UNWIND_AX] = cpu->ax;
  state->regs[UNWIND_DX] = cpu->dx;
  state->regs[UNWIND_CX] = cpu->cx;
  state->regs[UNWIND_BX] = cpu->bx;
  state->regs[UNWIND_SI] = cpu->si;
  state->regs[UNWIND_DI] = cpu->di;
  state->regs[UNWIND_FP] = cpu->bp;
  state->regs[UNWIND_SP] = cpu->sp;
  state->regs[8] = cpu->r8;
  state->regs[9] = cpu->r9;
  state->regs[10] = cpu->r10;
  state->regs[11] = cpu->r11;
  state->regs[12] = cpu->r12;
  state->regs[13] = cpu->r13;
  state->regs[14] = cpu->r14;
  state->regs[15] = cpu->r15;
  state->interrupted = 1;
  state->by_frame_pointer = 0;
}

// Turns the state at a function's entry into its caller's.
static __always_inline void leave_entry(struct unwind_state* state, __u64 return_address) {
  state->pc = return_address;
  state->regs[UNWIND_SP] += 8;
  state->interrupted = 0;
}

// Whether a jump with this condition code is taken; code 16 always is. Written without branches,
// each of which would double the verifier's work.
static __always_inline int condition_holds(__u64 code, __u64 flags) {
  const __u64 carry = flags & 1;
  const __u64 parity = (flags >> 2) & 1;
  const __u64 zero = (flags >> 6) & 1;
  const __u64 sign = (flags >> 7) & 1;
  const __u64 overflow = (flags >> 11) & 1;
  const __u64 less = sign ^ overflow;
  const __u64 outcomes = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 |
                         parity << 5 | less << 6 | (less | zero) << 7 | 1 << 8;
  return ((outcomes >> (code >> 1)) ^ code) & 1;
}
