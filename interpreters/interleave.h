#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "interpreters/interpreter.h"

namespace profd {

// A script's stack as a source gives it, beside the native one. See interpreters/script.h.
struct ScriptStack {
  std::span<const uint64_t> words;
  std::span<const uint32_t> stack_pointers;  // Of the native frames, innermost first.
  bool is_broken = false;                    // The chain goes on, or was not readable.
};

// Stands for frames that could not be read.
inline const uint64_t kUnknownScriptFrame = script_frame_word(SCRIPT_NOT_CODE, 0);

inline bool IsScriptFrame(uint64_t word) { return word >> SCRIPT_TAG_SHIFT == SCRIPT_FRAME_TAG; }

// Gives `mixed` the native addresses and the script's frame words, innermost first, with each of
// the latter just below the call of the evaluator that runs it. Returns whether that reaches the
// root.
bool Interleave(const Interpreter& interpreter, std::span<const uint64_t> native, bool is_complete,
                const ScriptStack& script, std::vector<uint64_t>& mixed);

}  // namespace profd
