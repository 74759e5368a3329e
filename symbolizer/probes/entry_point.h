#pragma once

#include <optional>

#include "symbolizer/probe_plan.h"
#include "symbolizer/probes/flow_graph.h"

namespace profd {

struct EntryNode {
  size_t node = 0;
  ArgumentRegisters arguments = kArgumentsOnEntry;
};

// The cheapest node that each call passes while registers still hold its arguments.
std::optional<EntryNode> ChooseAllocatorEntry(const FlowGraph& graph, Signature signature);

// The cheapest node that each call passes exactly once, before it makes a frame.
std::optional<size_t> ChooseCountingEntry(const FlowGraph& graph);

}  // namespace profd
