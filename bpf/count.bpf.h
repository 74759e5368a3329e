#pragma once

#include "bpf/target.bpf.h"

static __always_inline void add_amount(struct amount* amount, __u64 weight) {
  __sync_fetch_and_add(&amount->count, 1);
  __sync_fetch_and_add(&amount->weight, weight);
}

static __always_inline void count_as_lost(const struct current* current, __u32 kind, __u64 weight) {
  struct losses* lost = losses_of(current);
  if (lost && kind < COUNT_KINDS) add_amount(&lost->counts[kind], weight);
}

static __always_inline void lose_heap_event(const struct current* current) {
  struct losses* lost = losses_of(current);
  if (lost) __sync_fetch_and_add(&lost->heap_events, 1);
}

// For a call that has lost its stack, or found no room with it.
static __always_inline void count_callee(const struct current* current, struct count_event* event) {
  event->key.stack = STACK_LOST;
  event->key.tid = 0;
  __builtin_memset(event->key.thread_name, 0, PROFD_NAME_BYTES);
  event->value.amount = (struct amount){0, 0};
  bpf_map_update_elem(&callee_counts, &event->key, &event->value, BPF_NOEXIST);
  struct count_value* known = bpf_map_lookup_elem(&callee_counts, &event->key);
  if (known) {
    add_amount(&known->amount, 0);
  } else {
    count_as_lost(current, COUNT_CALLS, 0);
  }
}

static __always_inline void fill_key(struct count_key* key, const struct current* current,
                                     __u32 kind, __u64 stack) {
  *key = (struct count_key){stack, current->target->serial, current->tid, kind, count_generation};
  bpf_get_current_comm(key->thread_name, PROFD_NAME_BYTES);
}

// Returns 0 on success.
static __always_inline long count_through_ring(const struct current* current, __u32 kind,
                                               __u64 stack, __u64 weight) {
  struct count_event event;
  fill_header(&event.header, EVENT_COUNT, current);
  fill_key(&event.key, current, kind, stack);
  event.value.amount = (struct amount){1, weight};
  return send(&event, sizeof(event));
}

// Counts in the map; failing that through the ring; failing that as a loss. Totals stay right, and
// so does each callee's count.
static __always_inline void count_in(const struct current* current, __u32 kind, __u64 stack,
                                     __u64 weight, struct callee callee) {
  struct count_event event;
  fill_key(&event.key, current, kind, stack);
  event.key.callee = callee;
  struct count_value* known = bpf_map_lookup_elem(&counts, &event.key);
  if (known) {
    add_amount(&known->amount, weight);
    return;
  }
  event.value.amount = (struct amount){1, weight};
  // A copied stack's ID means something only at its place in the ring.
  if (!(stack & STACK_COPIED) &&
      bpf_map_update_elem(&counts, &event.key, &event.value, BPF_NOEXIST) == 0) {
    return;
  }
  fill_header(&event.header, EVENT_COUNT, current);
  if (send(&event, sizeof(event)) == 0) return;
  if (kind == COUNT_CALLS) {
    count_callee(current, &event);
  } else {
    count_as_lost(current, kind, weight);
  }
}

static __always_inline void count(const struct current* current, __u32 kind, __u64 stack,
                                  __u64 weight) {
  count_in(current, kind, stack, weight, (struct callee){0, 0});
}
