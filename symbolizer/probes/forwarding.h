#pragma once

#include <cstdint>
#include <set>

#include "symbolizer/probe_plan.h"
#include "symbolizer/probes/flow_graph.h"

namespace profd {

using AllocatorStarts = std::set<uint64_t>;  // The addresses of a file's allocator functions.

// Whether the node begins an allocator function, of this file or another.
bool EntersAllocator(const FlowNode& node, const AllocatorStarts& starts);
bool CallsAllocator(const FlowNode& node, const AllocatorStarts& starts);

struct Forwarding {
  enum class Kind : uint8_t {
    kNone,
    kAsIs,  // It passes each call unchanged to another allocator function, where the call is seen.
    kRoundsSize,  // The same, except that it changes the size.
  };

  Kind kind = Kind::kNone;
  uint64_t jumps_to = 0;  // That function, if it is in this file and is reached without a call.
};

Forwarding FindForwarding(const FlowGraph& graph, const AllocatorFunction& function,
                          const AllocatorStarts& starts);

}  // namespace profd
