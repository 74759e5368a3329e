#pragma once

#include <optional>

#include "symbolizer/probe_plan.h"
#include "symbolizer/probes/flow_graph.h"

namespace profd {

// The cheapest node that each call passes with the arguments that `signature` gives a meaning.
std::optional<size_t> ChooseAllocatorEntry(const FlowGraph& graph, Signature signature);

// The cheapest node that each call passes exactly once, before it makes a frame.
std::optional<size_t> ChooseCountingEntry(const FlowGraph& graph);

}  // namespace profd
