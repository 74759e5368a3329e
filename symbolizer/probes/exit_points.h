#pragma once

#include <optional>
#include <vector>

#include "symbolizer/probe_plan.h"
#include "symbolizer/probes/flow_graph.h"

namespace profd {

// Few and cheap points, one of which is passed on every way to a return in the graph. None if some
// way has no place for a probe.
std::optional<std::vector<ExitPoint>> ChooseExits(const ElfFile& file, const FlowGraph& graph,
                                                  Signature signature);

// The condition code under which a node is left by that edge.
uint8_t EdgeCondition(const FlowNode& node, size_t edge);

}  // namespace profd
