#pragma once

// How a script's stack and code reach the daemon. Freestanding C: shared by the BPF programs, the
// in-process library and the daemon.
//
//   code      A compiled function of the script, such as a CPython code object.
//   key       A hash that tells one code from the others that the process has had.
//   position  One more than the index of an instruction in a code; 0 before the first.
//   anchor    An address on the native stack, within the frame of the evaluator's call that runs
//             the frames listed before it.

#include <linux/types.h>

// This is C. NOLINTBEGIN(readability-identifier-naming, modernize-use-using)

#define SCRIPT_INLINE static inline __attribute__((always_inline))

// A stack is a list of words, innermost first. Each is a frame or an anchor, by its top two bits,
// and no address of code has those.
#define SCRIPT_MAX_WORDS 512
#define SCRIPT_TAG_SHIFT 62
#define SCRIPT_ANCHOR_TAG 1ULL
#define SCRIPT_FRAME_TAG 2ULL
#define SCRIPT_POSITION_BITS 19
#define SCRIPT_UNKNOWN_POSITION ((1ULL << SCRIPT_POSITION_BITS) - 1)
#define SCRIPT_KEY_MASK ((1ULL << (SCRIPT_TAG_SHIFT - SCRIPT_POSITION_BITS)) - 1)

// No real key is as low as these.
#define SCRIPT_NOT_CODE 0
#define SCRIPT_HIDDEN_CODE 1  // The interpreter's own, which it shows in no traceback.

SCRIPT_INLINE __u64 script_mix(__u64 hash, __u64 value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 29);
}

SCRIPT_INLINE __u64 script_key_of_hash(__u64 hash) { return (hash >> 21) | 2; }

SCRIPT_INLINE __u64 script_frame_word(__u64 key, __u64 position) {
  return SCRIPT_FRAME_TAG << SCRIPT_TAG_SHIFT | key << SCRIPT_POSITION_BITS |
         (position < SCRIPT_UNKNOWN_POSITION ? position : SCRIPT_UNKNOWN_POSITION);
}

// Anchors, like the stack pointers that they are compared with, keep their low halves.
SCRIPT_INLINE __u64 script_anchor_word(__u64 address) {
  return SCRIPT_ANCHOR_TAG << SCRIPT_TAG_SHIFT | (__u32)address;
}

// Gives the aligned word at the address, or 0 if that cannot be read.
typedef __u64 (*script_read_fn)(void* memory, __u64 address);

// What one step along a chain of frames finds.
struct script_step {
  __u64 frame;
  __u64 code;  // 0 if there is only an anchor.
  __u64 position;
  __u64 anchor;  // 0 if there is none.
};

enum script_field { SCRIPT_NAME, SCRIPT_FILE, SCRIPT_LINES, SCRIPT_FIELDS };

// Where one field of a code lies in the process.
struct script_text {
  __u64 address;
  __u32 bytes;
  __u32 character_bytes;
};

#define SCRIPT_PART_BYTES 512
#define SCRIPT_MAX_NAME_BYTES 4096
#define SCRIPT_MAX_LINES_BYTES (256 << 10)

// A code is described when it is first seen, since it may be freed at any moment after. Each field
// comes in parts, in order, before any stack that has the key.
struct script_part {
  __u64 key;
  __u32 first_line;
  __u32 field_bytes;
  __u32 offset;
  __u16 bytes;
  __u8 field;
  __u8 character_bytes;
  __u8 data[SCRIPT_PART_BYTES];
};

// NOLINTEND(readability-identifier-naming, modernize-use-using)
