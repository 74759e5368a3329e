#include "symbolizer/probes/inner_calls.h"

#include <algorithm>
#include <utility>

namespace profd {

void InnerCallFinder::Search(const FlowGraph& graph) {
  constexpr int kHelperLevels = 2;
  std::vector<Call> calls = CallsIn(graph);
  for (int levels = kHelperLevels; !calls.empty(); --levels) {
    for (const Call& call : std::exchange(calls, {})) {
      if (call.to_allocator) returns_.insert(call.return_address);
      if (call.to_allocator || call.callee == 0 || levels == 0) continue;
      Helper& helper = HelperAt(call.callee);
      if (helper.jumps_to_allocator) returns_.insert(call.return_address);
      if (helper.levels_searched >= levels) continue;
      helper.levels_searched = levels;
      calls.insert(calls.end(), helper.calls.begin(), helper.calls.end());
    }
  }
}

std::vector<InnerCallFinder::Call> InnerCallFinder::CallsIn(const FlowGraph& graph) const {
  std::vector<Call> calls;
  for (const FlowNode& node : graph) {
    if (node.instruction.flow != Flow::kCall || node.kind != FlowNode::Kind::kPlain) continue;
    calls.push_back(
        {node.instruction.end(), node.destination.address, CallsAllocator(node, starts_)});
  }
  return calls;
}

InnerCallFinder::Helper& InnerCallFinder::HelperAt(uint64_t address) {
  if (const auto known = helpers_.find(address); known != helpers_.end()) return known->second;
  const FlowGraph graph = reader_.Read(address);
  const auto enters = [&](const FlowNode& node) { return EntersAllocator(node, starts_); };
  return helpers_[address] = {std::ranges::any_of(graph, enters), CallsIn(graph)};
}

}  // namespace profd
