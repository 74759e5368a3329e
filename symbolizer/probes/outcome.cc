#include "symbolizer/probes/outcome.h"

#include <numeric>

namespace profd {
namespace {

constexpr Outcome kOpenOutcome = {.kind = Outcome::Kind::kOpen};

Outcome EitherOutcome(const Outcome& a, const Outcome& b) {
  if (a.kind == Outcome::Kind::kAborts) return b;
  return b.kind == Outcome::Kind::kAborts || a == b ? a : kOpenOutcome;
}

Outcome OutcomeBefore(const Instruction& instruction, Outcome after, bool result_in_memory) {
  if (instruction.flow == Flow::kCall) return kOpenOutcome;
  if (!after.settled()) return after;
  if (!instruction.stack_growth || (result_in_memory && instruction.stores) ||
      __builtin_sub_overflow(after.frame_bytes, *instruction.stack_growth, &after.frame_bytes)) {
    return kOpenOutcome;
  }
  if (after.result_register && (instruction.written & RegisterBit(*after.result_register)) != 0) {
    if (!instruction.copy) return kOpenOutcome;
    after.result_register = instruction.copy->from;
  }
  return after;
}

}  // namespace

std::vector<Outcome> FindOutcomes(const FlowGraph& graph, bool result_in_memory) {
  std::vector<Outcome> outcomes(graph.size());
  const auto evaluate = [&](const FlowNode& node) -> Outcome {
    if (node.kind == FlowNode::Kind::kAbort) return {};
    if (node.kind == FlowNode::Kind::kReturn) {
      return {Outcome::Kind::kSettled, node.result_register};
    }
    if (node.kind != FlowNode::Kind::kPlain) return kOpenOutcome;
    Outcome after;
    for (const size_t next : node.next) after = EitherOutcome(after, outcomes[next]);
    return OutcomeBefore(node.instruction, after, result_in_memory);
  };
  // An outcome changes twice at most: from aborting, to settled, to open.
  std::vector<size_t> stale(graph.size());
  std::iota(stale.begin(), stale.end(), 0);
  while (!stale.empty()) {
    const size_t node = stale.back();
    stale.pop_back();
    const Outcome outcome = evaluate(graph[node]);
    if (outcome == outcomes[node]) continue;
    outcomes[node] = outcome;
    stale.insert(stale.end(), graph[node].previous.begin(), graph[node].previous.end());
  }
  return outcomes;
}

}  // namespace profd
