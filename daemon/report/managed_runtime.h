#pragma once

// Languages that generate their code or keep a heap of their own, and what to tell their users.

#include <string_view>

#include "daemon/model/traced_process.h"

namespace profd {

struct ManagedRuntime {
  std::string_view heap;          // What its own heap is called.
  std::string_view heap_tool;     // What can profile that.
  std::string_view jit_remedy;    // How to have its generated code named; empty if it has none.
  std::string_view unseen_waits;  // A warning, if its own threads wait without a system call.
};

// Null for a native program.
const ManagedRuntime* FindManagedRuntime(const TracedProcess& traced);

}  // namespace profd
