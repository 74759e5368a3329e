#pragma once

// Walks the running thread's user stack, and makes sure that the daemon learns its frames.

#include "bpf/rules.bpf.h"
#include "bpf/target.bpf.h"
#include "bpf/x86_64.bpf.h"

#define SENT_STACKS_SIZE 131072
#define MAX_COPIED_PAGES 128

// The stacks that the daemon has been sent. One that is pushed out is merely sent again.
static __u64 sent_stacks[SENT_STACKS_SIZE];

// Too large for a program's own stack.
struct walk {
  struct stack_event stack;
  __u64 hash;
  __u64 copy_from;
  __u64 list;  // 0 if the daemon has yet to catch up with the process's mappings.
};

static __always_inline long read_word(void* unused, __u64 address, __u64* word) {
  return bpf_probe_read_user(word, sizeof(*word), (const void*)address);
}

static __always_inline void begin_stack(struct walk* walk, const struct caller* caller) {
  const __u32 image = caller->target->image;
  const __u32 epoch = caller->target->epoch;
  const struct layout* layout = bpf_map_lookup_elem(&layouts, &image);
  walk->list = layout && layout->epoch == epoch ? layout->list : 0;
  walk->stack.epoch = epoch;
  walk->stack.user_depth = 0;
  walk->stack.kernel_depth = 0;
  walk->stack.end = STACK_END_COMPLETE;
  walk->hash = mix(mix(0, image), epoch);
}

static long walk_frame(__u32 depth, struct walk** context) {
  struct walk* walk = *context;
  struct stack_event* stack = &walk->stack;
  const union packed_rule found = find_rule(walk->list, unwind_lookup_address(&stack->state));
  if (found.bits == RULE_NOT_LOADED) {
    stack->end = STACK_END_COPIED;
    return 1;
  }
  const __u64 address = unwind_frame_address(&stack->state, found.rule);
  stack->frames[BOUNDED(depth, UNWIND_MAX_FRAMES - 1)] = address;
  stack->user_depth = depth + 1;
  walk->hash = mix(walk->hash, address);
  const enum unwind_result result = unwind_step(&stack->state, found.rule, read_word, NULL);
  if (result == UNWIND_CONTINUE) return 0;
  if (result == UNWIND_COMPLETE) stack->end = STACK_END_COMPLETE;
  return 1;
}

// Begins at walk->stack.state.
__noinline int walk_user_stack(struct walk* walk, __u32 recording_flags) {
  if (!walk) return 0;
  if (walk->list == 0 || (recording_flags & RECORDING_COPIES_STACKS)) {
    walk->stack.end = STACK_END_COPIED;
    return 0;
  }
  walk->stack.end = STACK_END_TRUNCATED;
  bpf_loop(UNWIND_MAX_FRAMES, walk_frame, &walk, 0);
  return 0;
}

// Page by page, since any one may be absent.
static long copy_page(__u32 index, struct walk** context) {
  const struct walk* walk = *context;
  struct stack_page_event* page = bpf_ringbuf_reserve(&ring, sizeof(*page), 0);
  if (!page) return 1;
  page->header = walk->stack.header;
  page->header.type = EVENT_STACK_PAGE;
  page->stack = walk->stack.id;
  page->address = walk->copy_from + (__u64)index * PROFD_PAGE_BYTES;
  if (bpf_probe_read_user(page->bytes, PROFD_PAGE_BYTES, (const void*)page->address) == 0) {
    bpf_ringbuf_submit(page, BPF_RB_NO_WAKEUP);
  } else {
    bpf_ringbuf_discard(page, BPF_RB_NO_WAKEUP);
  }
  return 0;
}

__noinline int copy_rest_of_stack(struct walk* walk) {
  if (!walk) return 0;
  struct task_struct* task = current_task();
  const __u64 from = (walk->stack.state.regs[UNWIND_SP] - UNWIND_RED_ZONE) & -PROFD_PAGE_BYTES;
  const __u64 to_main_top = BPF_CORE_READ(task, mm, start_stack) - from;
  const __u64 to_thread_top = thread_block(task) - from;
  const __u64 bytes = to_main_top < to_thread_top ? to_main_top : to_thread_top;
  const __u64 pages = bytes / PROFD_PAGE_BYTES + 1;
  walk->copy_from = from;
  bpf_loop(pages < MAX_COPIED_PAGES ? pages : MAX_COPIED_PAGES, copy_page, &walk, 0);
  return 0;
}

// Gives the stack's ID. `slot` tells apart the copied stacks that one thread has under way.
static __always_inline __u64 deliver_stack(struct walk* walk, const struct caller* caller,
                                           __u32 slot) {
  struct stack_event* stack = &walk->stack;
  // Copies are large, and must not crowd out the ledger's events.
  if (stack->end == STACK_END_COPIED && ring_backlog() > PROFD_RING_BYTES / 2) {
    if (stack->user_depth == 0) return STACK_LOST;
    stack->end = STACK_END_TRUNCATED;
  }
  const __u64 hash = mix(walk->hash, stack->end);
  __u64* sent = &sent_stacks[BOUNDED(hash >> 40, SENT_STACKS_SIZE - 1)];
  stack->id = (hash | 1) & ~STACK_COPIED;
  if (stack->end != STACK_END_COPIED && *sent == stack->id) return stack->id;

  fill_header(&stack->header, EVENT_STACK, caller);
  __u64 size = (__u64)stack->user_depth + stack->kernel_depth;
  size = BOUNDED(size, 1023) * sizeof(__u64) + __builtin_offsetof(struct stack_event, frames);
  if (size > sizeof(*stack)) return STACK_LOST;
  if (stack->end == STACK_END_COPIED) {
    stack->id = STACK_COPIED | (__u64)slot << 32 | caller->tid;
    copy_rest_of_stack(walk);
    return send_urgently(stack, size) == 0 ? stack->id : STACK_LOST;
  }
  if (send(stack, size) != 0) return STACK_LOST;
  *sent = stack->id;
  return stack->id;
}
