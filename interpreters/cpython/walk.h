#pragma once

// Reads CPython's frames and code objects. Freestanding C, compiled for BPF and for the library.
// The memory may hold anything: every read can fail, and then gives 0.

#include "interpreters/script.h"

// This is C. NOLINTBEGIN(readability-identifier-naming)

struct cpython_layout {
  // Addresses in the process.
  __u64 first_interpreter;  // Of the pointer to it.
  __u64 code_type;
  __u64 get_thread_state;  // This and the next three are functions, which the library calls.
  __u64 is_finalizing;
  __u64 get_allocator;
  __u64 set_allocator;

  __u16 minor;  // Of the version.
  // The rest are offsets. A free-threaded build has a longer header before each object's fields.
  __u16 object_header;
  __u16 interpreter_next;
  __u16 interpreter_threads;
  __u16 thread_id;
  __u16 thread_status;  // From 3.12.
  __u16 thread_frame;   // Except in 3.11 and 3.12, where the cframe has it.
  __u16 thread_cframe;  // From 3.10 to 3.12.
  __u16 cframe_frame;
  __u16 cframe_previous;
  __u16 frame_previous;
  __u16 frame_code;
  __u16 frame_instruction;
  __u16 frame_owner;  // From 3.12.
  __u16 frame_copy;   // Which copy of the bytecode it runs, where threads have their own; or 0.
  __u16 code_copies;
  __u16 code_instructions;  // From 3.11.
  __u16 code_version;       // From 3.12.
  __u16 code_first_line;
  __u16 code_fields[SCRIPT_FIELDS];
  __u16 text_kind_shift;  // A number of bits, in a string's state.
  __u16 text_ascii_data;
  __u16 text_wide_data;
};

// These are the same in every version. The first four count from the end of the header.
#define CPYTHON_OBJECT_TYPE (-8)
#define CPYTHON_OBJECT_DATA 16  // A bytes object's contents, or a string's state.
#define CPYTHON_OBJECT_LENGTH 0
#define CPYTHON_TYPE_NAME 8
#define CPYTHON_THREAD_NEXT 8
#define CPYTHON_STATE_IS_CURRENT 8    // A bit of its status: its thread is in no other interpreter.
#define CPYTHON_FIRST_NATIVE_OWNER 3  // A frame with this owner or a later one lies on the C stack.

struct cpython_cursor {
  __u64 frame;  // 0 at the end.
  __u64 cframe;
};

// The field's bytes are the lowest of the result.
SCRIPT_INLINE __u64 cpython_field(__u64 object, __u64 offset, script_read_fn read, void* memory) {
  const __u64 address = object + offset;
  return read(memory, address & ~7ULL) >> ((address & 7) * 8);
}

SCRIPT_INLINE int cpython_is_code(const struct cpython_layout* layout, __u64 object,
                                  script_read_fn read, void* memory) {
  return read(memory, object + layout->object_header + CPYTHON_OBJECT_TYPE) == layout->code_type;
}

// Whether the interpreter is where the layout says, and has started. Before that its functions
// may not even be relocated.
SCRIPT_INLINE int cpython_is_running(const struct cpython_layout* layout, script_read_fn read,
                                     void* memory) {
  if (read(memory, layout->first_interpreter) == 0) return 0;
  const __u64 name = read(memory, layout->code_type + layout->object_header + CPYTHON_TYPE_NAME);
  return (__u8)cpython_field(name, 0, read, memory) == 'c' &&
         (__u8)cpython_field(name, 3, read, memory) == 'e';
}

SCRIPT_INLINE void cpython_begin(struct cpython_cursor* cursor, const struct cpython_layout* layout,
                                 __u64 thread, script_read_fn read, void* memory) {
  cursor->cframe = layout->thread_cframe != 0 ? read(memory, thread + layout->thread_cframe) : 0;
  if (layout->thread_frame != 0) {
    cursor->frame = read(memory, thread + layout->thread_frame);
    return;
  }
  cursor->frame = read(memory, cursor->cframe + layout->cframe_frame);
  if (cpython_is_code(layout, read(memory, cursor->frame + layout->frame_code), read, memory))
    return;
  // The evaluator links its cframe before it fills that in, and it has just begun or is about to
  // return.
  cursor->cframe = read(memory, cursor->cframe + layout->cframe_previous);
  cursor->frame = read(memory, cursor->cframe + layout->cframe_frame);
}

SCRIPT_INLINE __u64 cpython_position(const struct cpython_layout* layout,
                                     const struct script_step* step, script_read_fn read,
                                     void* memory) {
  const __u64 instruction = read(memory, step->frame + layout->frame_instruction);
  // An index, from -1. In 3.9 it counts bytes.
  if (layout->minor <= 10) return (__u32)(((__s32)instruction >> (10 - layout->minor)) + 1);
  __u64 first = step->code + layout->code_instructions;
  const __u64 copy =
      layout->frame_copy != 0 ? (__u32)read(memory, step->frame + layout->frame_copy) : 0;
  if (copy != 0)
    first = read(memory, read(memory, step->code + layout->code_copies) + 8 + 8 * copy);
  return (instruction + 2 - first) / 2;
}

// Reads the cursor's frame, and moves to its caller. Returns 0 if the frame cannot be read.
SCRIPT_INLINE int cpython_step(struct cpython_cursor* cursor, const struct cpython_layout* layout,
                               struct script_step* step, script_read_fn read, void* memory) {
  const __u64 frame = cursor->frame;
  step->frame = frame;
  step->anchor = step->code = step->position = 0;
  cursor->frame = read(memory, frame + layout->frame_previous);
  if (layout->minor >= 12) {
    const __u64 cframe = cursor->cframe;
    cursor->cframe = 0;
    if ((__u8)cpython_field(frame, layout->frame_owner, read, memory) >=
        CPYTHON_FIRST_NATIVE_OWNER) {
      step->anchor = frame;
      // As the innermost frame, it may be left from the last call, and half overwritten.
      if (cframe != 0) {
        const __u64 outer = read(memory, cframe + layout->cframe_previous);
        cursor->frame = read(memory, outer + layout->cframe_frame);
      }
      return 1;
    }
  } else if (cursor->cframe != 0) {
    // In 3.10 a call of the evaluator runs one frame, and in 3.11 those down to its caller's.
    const __u64 outer = read(memory, cursor->cframe + layout->cframe_previous);
    if (layout->minor == 10 || cursor->frame == read(memory, outer + layout->cframe_frame)) {
      step->anchor = cursor->cframe;
      cursor->cframe = outer;
    }
  }
  // From 3.14 the pointer is tagged.
  step->code = read(memory, frame + layout->frame_code) & ~7ULL;
  step->position = cpython_position(layout, step, read, memory);
  return step->code != 0;
}

SCRIPT_INLINE __u32 cpython_first_line(const struct cpython_layout* layout, __u64 code,
                                       script_read_fn read, void* memory) {
  return cpython_field(code, layout->code_first_line, read, memory);
}

// Finds a field of the code. Its address is 0 if it is no compact string.
SCRIPT_INLINE void cpython_text(struct script_text* text, const struct cpython_layout* layout,
                                __u64 code, enum script_field field, script_read_fn read,
                                void* memory) {
  const __u64 object = read(memory, code + layout->code_fields[field]);
  const __u64 body = object + layout->object_header;
  const __u64 length = (__u32)read(memory, body + CPYTHON_OBJECT_LENGTH);
  __u64 limit = SCRIPT_MAX_LINES_BYTES;
  text->address = body + CPYTHON_OBJECT_DATA;
  text->character_bytes = 1;
  if (field != SCRIPT_LINES) {
    // Three bits for the size of a character, one for a compact string, and one for ASCII.
    const __u64 state = read(memory, body + CPYTHON_OBJECT_DATA) >> (layout->text_kind_shift & 63);
    const __u64 data =
        object + ((state & 16) != 0 ? layout->text_ascii_data : layout->text_wide_data);
    text->address = (state & 8) != 0 ? data : 0;
    text->character_bytes = state & 7;
    limit = SCRIPT_MAX_NAME_BYTES;
  }
  const __u64 bytes = length * text->character_bytes;
  text->bytes = bytes < limit ? bytes : limit;
}

// Adds the field's length and last few words to the hash.
SCRIPT_INLINE __u64 cpython_hash_text(__u64 hash, const struct cpython_layout* layout, __u64 code,
                                      enum script_field field, __u32 words, script_read_fn read,
                                      void* memory) {
  struct script_text text;
  cpython_text(&text, layout, code, field, read, memory);
  hash = script_mix(hash, text.address + ((__u64)text.bytes << 47));
  for (__u64 at = (text.address + text.bytes - 1) & ~7ULL; words > 0 && at + 1 > text.address;
       words--, at -= 8) {
    hash = script_mix(hash, read(memory, at));
  }
  return hash;
}

#define CPYTHON_HASHED_NAME_WORDS 16
#define CPYTHON_HASHED_LINES_WORDS 4

// A code object that is freed leaves its address, and those of its strings, to the next one. From
// 3.12 each has a number of its own. Before that, only the contents differ.
SCRIPT_INLINE __u64 cpython_key(const struct cpython_layout* layout, __u64 code,
                                script_read_fn read, void* memory) {
  if (!cpython_is_code(layout, code, read, memory)) return SCRIPT_NOT_CODE;
  const __u64 first_line = cpython_first_line(layout, code, read, memory);
  __u64 hash = script_mix(script_mix(0, code), first_line);
  if (layout->minor >= 12) {
    const __u64 version = (__u32)cpython_field(code, layout->code_version, read, memory);
    const __u64 name = read(memory, code + layout->code_fields[SCRIPT_NAME]);
    // The frame that checks what __init__ returns.
    if (first_line == 0 && name == read(memory, code + layout->code_fields[SCRIPT_FILE])) {
      return SCRIPT_HIDDEN_CODE;
    }
    if (version != 0) return script_key_of_hash(script_mix(script_mix(hash, version), name));
  }
  hash =
      cpython_hash_text(hash, layout, code, SCRIPT_NAME, CPYTHON_HASHED_NAME_WORDS, read, memory);
  hash =
      cpython_hash_text(hash, layout, code, SCRIPT_FILE, CPYTHON_HASHED_NAME_WORDS, read, memory);
  hash =
      cpython_hash_text(hash, layout, code, SCRIPT_LINES, CPYTHON_HASHED_LINES_WORDS, read, memory);
  return script_key_of_hash(hash);
}

// NOLINTEND(readability-identifier-naming)
