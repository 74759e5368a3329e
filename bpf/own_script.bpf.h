#pragma once

// Walks the running thread's native stack together with its script's.

#include "bpf/script.bpf.h"

static __always_inline long copy_own_memory(void* unused, void* to, __u32 bytes, __u64 address) {
  return bpf_probe_read_user(to, bytes, (const void*)address);
}

// The global functions here are verified once, and not at each call.
__noinline __u64 own_script_word(struct script_walk* script, __u64 address) {
  return script ? read_through_window(script, address, copy_own_memory, NULL) : 0;
}

static __always_inline __u64 read_own_script(void* script, __u64 address) {
  return own_script_word(script, address);
}

__noinline __u64 own_code_key(struct script_walk* script) {
  if (!script) return SCRIPT_NOT_CODE;
  return cpython_key(&script->layout.cpython, script->step.code, read_own_script, script);
}

static __always_inline __u64 key_of_own_code(void* script) { return own_code_key(script); }

static long send_own_part(__u32 unused, struct script_walk** context) {
  return send_next_part(*context, copy_own_memory, NULL);
}

__noinline int send_own_code(struct script_walk* script, __u64 key) {
  if (!script) return 0;
  begin_description(script, key, read_own_script, script);
  bpf_loop(MAX_SCRIPT_PARTS, send_own_part, &script, 0);
  return 0;
}

static __always_inline void describe_own_code(void* script, __u64 key) {
  send_own_code(script, key);
}

static long search_own_state(__u32 unused, struct script_walk** context) {
  return search_next_state(*context, read_own_script, *context);
}

static long walk_own_script_frame(__u32 unused, struct script_walk** context) {
  return walk_script_frame(*context, read_own_script, key_of_own_code, describe_own_code, *context);
}

__noinline int walk_own_script(struct script_walk* script, struct walk* walk) {
  if (!script || !walk) return 0;
  if (begin_search(script, walk, read_own_script, script)) {
    bpf_loop(MAX_SEARCHED_STATES, search_own_state, &script, 0);
  }
  bpf_loop(SCRIPT_MAX_WORDS, walk_own_script_frame, &script, 0);
  end_script(script, walk);
  return 0;
}

struct mixed_walk {
  struct walk* walk;
  struct script_walk* script;
};

static long walk_and_note_frame(__u32 unused, struct mixed_walk* mixed) {
  note_native_frame(mixed->script, mixed->walk);
  return walk_frame(mixed->walk);
}

__noinline int walk_noting_frames(struct walk* walk, struct script_walk* script,
                                  __u32 recording_flags) {
  if (!walk || !script || !begin_walk(walk, recording_flags)) return 0;
  struct mixed_walk mixed = {walk, script};
  bpf_loop(UNWIND_MAX_FRAMES, walk_and_note_frame, &mixed, 0);
  return 0;
}

// Like walk_user_stack. Without a layout, `script` is only left empty.
static __always_inline void walk_mixed_stack(struct walk* walk, struct script_walk* script,
                                             const struct script_layout* layout,
                                             const struct current* current) {
  if (!layout) {
    script->stack.words = 0;
    walk_user_stack(walk, current->flags);
    return;
  }
  begin_script(script, layout, current, current_task());
  walk_noting_frames(walk, script, current->flags);
  walk_own_script(script, walk);
}
