#pragma once

// What the daemon tells the BPF programs and the library of a process's interpreter. A resident
// library outlives its daemon, so fields are only added, at the end.

#include "interpreters/cpython/walk.h"

struct script_layout {  // NOLINT(readability-identifier-naming)
  __u64 code_start;     // The interpreter's machine code.
  __u64 code_bytes;
  struct cpython_layout cpython;
};
