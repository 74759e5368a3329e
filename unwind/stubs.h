#pragma once

// Generated code that is one small stub, many times over. Each copy makes a frame of 16 bytes and
// one call, as CPython's do under -X perf. Freestanding C.

#include "unwind/row.h"

// This is C. NOLINTBEGIN(readability-identifier-naming)

// The copies begin anew in each block, and the kernel merges neighbouring blocks.
#define UNWIND_STUB_BLOCK_BYTES 65536

// Gives the stubs' shape, which is never 0. The frame exists from the first offset to the second.
static inline __u32 unwind_stub_shape(__u16 stride, __u8 framed_from, __u8 framed_until,
                                      int saves_fp) {
  return (__u32)stride << 16 | (__u32)saves_fp << 15 | (framed_until & 127) << 8 | framed_from;
}

static inline __attribute__((always_inline)) struct unwind_rule unwind_stub_rule(__u32 shape,
                                                                                 __u64 offset) {
  const __u32 at = offset % UNWIND_STUB_BLOCK_BYTES % (shape >> 16);
  const int is_framed = at >= (shape & 255) && at < (shape >> 8 & 127);
  struct unwind_rule rule = {.offset = is_framed ? 16 : 8, .kind = UNWIND_OFFSET, .reg = UNWIND_SP};
  if (is_framed && (shape >> 15 & 1) != 0) rule.fp_slot = -2;
  return rule;
}

// NOLINTEND(readability-identifier-naming)
