#pragma once

#include <array>
#include <string_view>

#include "bpf/shared.h"
#include "daemon/base/memory_budget.h"
#include "daemon/model/caveat.h"

namespace profd {

struct CountKindSpec {
  count_kind kind;
  std::string_view noun;
  Caveat::Scope scope;    // The figures that depend on its stacks.
  MemoryAccount account;  // What pays for them.
};

// By count_kind.
inline constexpr std::array<CountKindSpec, COUNT_KINDS> kCountKinds{{
    {COUNT_SAMPLES, "samples", Caveat::kCpuSamples, MemoryAccount::kSamples},
    {COUNT_ALLOCATIONS, "allocations", Caveat::kHeap, MemoryAccount::kAllocations},
    {COUNT_CALLS, "calls", Caveat::kCallCounts, MemoryAccount::kCalls},
    {COUNT_WAITS, "waits", Caveat::kWaits, MemoryAccount::kWaits},
}};

inline Caveat::Scope ScopeOf(count_kind kind) { return kCountKinds.at(kind).scope; }

}  // namespace profd
