#include "symbolizer/probes/entry_point.h"

#include <algorithm>

namespace profd {
namespace {

constexpr RegisterSet kFrameRegisters = RegisterBit(UNWIND_SP) | RegisterBit(UNWIND_FP);
constexpr size_t kMaxEntryCandidates = 256;

RegisterSet ArgumentsOf(Signature signature) {
  constexpr RegisterSet kOne = RegisterBit(UNWIND_DI);
  constexpr RegisterSet kTwo = kOne | RegisterBit(UNWIND_SI);
  if (signature == Signature::kMalloc || signature == Signature::kFree) return kOne;
  if (signature == Signature::kReallocArray || signature == Signature::kPosixMemalign) {
    return kTwo | RegisterBit(UNWIND_DX);
  }
  return kTwo;
}

// The first emulated instruction from `node` on, if the way there is straight, has no other way in
// and leaves the registers alone.
std::optional<size_t> EmulatedAhead(const FlowGraph& graph, size_t node, RegisterSet arguments) {
  const RegisterSet kept = arguments | kFrameRegisters | RegisterBit(UNWIND_BX);
  while (!graph[node].instruction.emulated) {
    const FlowNode& here = graph[node];
    if (here.instruction.flow != Flow::kNext || here.next.empty() ||
        (here.instruction.written & kept) != 0) {
      return std::nullopt;
    }
    node = here.next.front();
    if (node == 0 || graph[node].previous.size() != 1) return std::nullopt;
  }
  return node;
}

std::optional<size_t> FirstProbeable(const FlowGraph& graph) {
  return graph.front().instruction.probeable ? std::optional<size_t>(0) : std::nullopt;
}

bool IsPassedOnceWithoutFrame(const FlowGraph& graph, size_t candidate) {
  const auto before = Reach(graph, 0, [&](size_t node, size_t) { return node != candidate; });
  const bool unavoidable = std::ranges::all_of(before, [&](size_t index) {
    const FlowNode& node = graph[index];
    const bool keeps_frame =
        node.instruction.flow == Flow::kCall || (node.instruction.written & kFrameRegisters) == 0;
    return index == candidate || (keeps_frame && !node.next.empty());
  });
  if (!unavoidable) return false;
  bool loops = false;
  Reach(graph, candidate, [&](size_t node, size_t edge) {
    loops |= graph[node].next[edge] == candidate;
    return true;
  });
  return !loops;
}

}  // namespace

std::optional<size_t> ChooseAllocatorEntry(const FlowGraph& graph, Signature signature) {
  const RegisterSet arguments = ArgumentsOf(signature);
  const std::optional<size_t> entry = EmulatedAhead(graph, 0, arguments);
  if (!entry) return FirstProbeable(graph);
  const std::optional<size_t> null_edge = NullEdge(graph, *entry);
  if (signature != Signature::kFree || !null_edge) return entry;
  // Programs call free(NULL) a great deal, and it need not be seen.
  const size_t past_test = graph[*entry].next[1 - *null_edge];
  if (graph[past_test].previous.size() != 1) return entry;
  return EmulatedAhead(graph, past_test, arguments).value_or(*entry);
}

std::optional<size_t> ChooseCountingEntry(const FlowGraph& graph) {
  if (graph.front().previous.empty()) {
    // A jump that could not be followed may land anywhere, but hardly on the first instruction.
    const bool all_known = std::ranges::none_of(
        graph, [](const FlowNode& node) { return node.kind == FlowNode::Kind::kUnknown; });
    const auto emulated = EmulatedAhead(graph, 0, 0);
    if (emulated && all_known) return emulated;
  }
  for (size_t node = 0; node < std::min(graph.size(), kMaxEntryCandidates); ++node) {
    if (graph[node].instruction.probeable && IsPassedOnceWithoutFrame(graph, node)) return node;
  }
  return std::nullopt;
}

}  // namespace profd
