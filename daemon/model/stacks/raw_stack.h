#pragma once

#include <cstdint>
#include <span>

#include "bpf/shared.h"
#include "interpreters/interleave.h"

namespace profd {

// A stack as a source gives it: addresses, leaf first. In `user`, a caller's address is inside its
// call: the return address less one. `kernel` holds return addresses.
struct RawStack {
  std::span<const uint64_t> user;
  std::span<const uint64_t> kernel;
  bool complete = false;
  int64_t time = 0;                     // When the addresses meant this code, by Now().
  count_kind kind = COUNT_ALLOCATIONS;  // The metric whose budget pays for it.
  ScriptStack script;
};

}  // namespace profd
