#pragma once

// Walks the script's frames of a thread that is not running. Reading its memory may sleep and needs
// the task, so none of this can be a global function.

#include "bpf/script.bpf.h"

struct remote_script {
  struct task_struct* task;
  struct script_walk* script;
};

static __always_inline long copy_remote_memory(void* memory, void* to, __u32 bytes, __u64 address) {
  const struct remote_script* remote = memory;
  return bpf_copy_from_user_task(to, bytes, (const void*)address, remote->task, 0);
}

static __noinline __u64 read_remote_script(void* memory, __u64 address) {
  const struct remote_script* remote = memory;
  return read_through_window(remote->script, address, copy_remote_memory, memory);
}

static __noinline __u64 key_of_remote_code(void* memory) {
  const struct script_walk* script = ((struct remote_script*)memory)->script;
  return cpython_key(&script->layout.cpython, script->step.code, read_remote_script, memory);
}

static long send_remote_part(__u32 unused, struct remote_script* remote) {
  return send_next_part(remote->script, copy_remote_memory, remote);
}

static __always_inline void describe_remote_code(void* memory, __u64 key) {
  struct remote_script* remote = memory;
  begin_description(remote->script, key, read_remote_script, remote);
  bpf_loop(MAX_SCRIPT_PARTS, send_remote_part, remote, 0);
}

static long search_remote_state(__u32 unused, struct remote_script* remote) {
  return search_next_state(remote->script, read_remote_script, remote);
}

static long walk_remote_script_frame(__u32 unused, struct remote_script* remote) {
  return walk_script_frame(remote->script, read_remote_script, key_of_remote_code,
                           describe_remote_code, remote);
}

// Follows the native walk.
static __always_inline void walk_remote_script(struct script_walk* script, struct walk* walk,
                                               struct task_struct* task) {
  struct remote_script remote = {task, script};
  if (begin_search(script, walk, read_remote_script, &remote)) {
    bpf_loop(MAX_SEARCHED_STATES, search_remote_state, &remote, 0);
  }
  bpf_loop(SCRIPT_MAX_WORDS, walk_remote_script_frame, &remote, 0);
  end_script(script, walk);
}
