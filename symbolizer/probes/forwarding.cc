#include "symbolizer/probes/forwarding.h"

#include <algorithm>

#include "symbolizer/probes/known_names.h"

namespace profd {

bool EntersAllocator(const FlowNode& node, const AllocatorStarts& starts) {
  if (node.kind == FlowNode::Kind::kElsewhere) return IsAllocatorImport(node.destination.name);
  return starts.contains(node.instruction.address);
}

bool CallsAllocator(const FlowNode& node, const AllocatorStarts& starts) {
  if (node.instruction.flow != Flow::kCall) return false;
  const auto& [address, name] = node.destination;
  return address == 0 ? IsAllocatorImport(name) : starts.contains(address);
}

Forwarding FindForwarding(const FlowGraph& graph, const AllocatorFunction& function,
                          const AllocatorStarts& starts) {
  const auto passes_on = [&](size_t node) {
    return CallsAllocator(graph[node], starts) ||
           (node != 0 && EntersAllocator(graph[node], starts));
  };
  const bool frees = function.signature == Signature::kFree;
  const std::vector<size_t> own_work = Reach(graph, 0, [&](size_t node, size_t edge) {
    return !passes_on(node) && !(frees && NullEdge(graph, node) == edge);
  });

  std::vector<const FlowNode*> receivers;
  bool computes = false;
  for (const size_t index : own_work) {
    const FlowNode& node = graph[index];
    if (passes_on(index)) {
      receivers.push_back(&node);
    } else if (node.kind == FlowNode::Kind::kPlain) {
      const Instruction& step = node.instruction;
      computes |= step.flow == Flow::kCall ||
                  (step.flow == Flow::kNext && !step.only_moves && !step.is_null_test);
    } else if (node.kind != FlowNode::Kind::kAbort && node.kind != FlowNode::Kind::kThrow) {
      return {};
    }
  }
  if (receivers.empty()) return {};

  const FlowNode& receiver = *receivers.front();
  const bool calls = CallsAllocator(receiver, starts);
  if (receivers.size() == 1 && !calls && !computes) {
    return {Forwarding::Kind::kAsIs, receiver.instruction.address};
  }
  const bool leaves_file = std::ranges::all_of(receivers, [](const FlowNode* node) {
    return node->destination.address == 0 && !node->destination.name.empty();
  });
  if (!leaves_file && !std::ranges::all_of(function.names, IsNewOrDelete)) return {};
  const bool rounds = computes && std::ranges::any_of(function.names, IsAlignedNew);
  return {rounds ? Forwarding::Kind::kRoundsSize : Forwarding::Kind::kAsIs};
}

}  // namespace profd
