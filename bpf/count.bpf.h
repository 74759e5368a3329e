#pragma once

#include "bpf/target.bpf.h"

static __always_inline void add_amount(struct amount* amount, __u64 weight) {
  __sync_fetch_and_add(&amount->count, 1);
  __sync_fetch_and_add(&amount->weight, weight);
}

static __always_inline void count_as_lost(const struct caller* caller, __u32 kind, __u64 weight) {
  struct losses* lost = losses_of(caller);
  if (lost && kind < COUNT_KINDS) add_amount(&lost->counts[kind], weight);
}

// Counts in the map; failing that through the ring; failing that as a loss. Totals stay right.
static __always_inline void count(const struct caller* caller, __u32 kind, __u64 stack,
                                  __u64 weight) {
  struct count_event event;
  event.key =
      (struct count_key){stack, caller->target->serial, caller->tid, kind, count_generation};
  bpf_get_current_comm(event.key.thread_name, PROFD_NAME_BYTES);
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
  fill_header(&event.header, EVENT_COUNT, caller);
  if (send(&event, sizeof(event)) != 0) count_as_lost(caller, kind, weight);
}
