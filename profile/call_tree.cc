#include "profile/call_tree.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "profile/inclusive_sums.h"
#include "profile/metrics.h"
#include "profile/path_cursor.h"
#include "profile/stack_tree.h"

namespace profd {

CallTree BuildCallTree(const RowIndex& index, const Metric& metric,
                       const std::function<bool(RowId, size_t)>& is_last) {
  std::vector<Node> nodes(1);  // Their locations are rows.
  NodeInterner interner(nodes);
  CallTree tree(1);
  std::vector<SampleId> firsts(1);  // The first sample at or below each node, which breaks ties.
  std::vector<NodeId> shown;        // The nodes of the path, up to its last.
  ForEachPath(index, metric, [&](SampleId id, std::span<const RowId> path, size_t kept) {
    shown.resize(std::min(shown.size(), kept));
    for (size_t depth = shown.size(); depth < path.size(); ++depth) {
      if (depth > 0 && is_last(path[depth - 1], depth - 1)) break;
      shown.push_back(interner.Add(depth == 0 ? kRootNode : shown.back(), path[depth]));
    }
    tree.resize(nodes.size());
    firsts.resize(nodes.size(), UINT32_MAX);
    tree[shown.back()].cost.self += metric.values[id];
    firsts[shown.back()] = std::min(firsts[shown.back()], id);
  });
  for (auto id = static_cast<NodeId>(nodes.size()); id-- > 0;) {
    CallNode& node = tree[id];
    node.row = nodes[id].location;
    node.cost.inclusive += node.cost.self;
    std::ranges::sort(node.children, {}, [&](uint32_t child) {
      return std::pair(-tree[child].cost.inclusive, firsts[child]);
    });
    if (id == kRootNode) break;
    const NodeId parent = nodes[id].parent;
    tree[parent].children.push_back(id);
    tree[parent].cost.inclusive += node.cost.inclusive;
    firsts[parent] = std::min(firsts[parent], firsts[id]);
  }
  return tree;
}

std::vector<CallEdge> SumEdges(const RowIndex& index, const Metric& metric) {
  const bool counts_calls = metric.name == kCalls;
  std::vector<CallEdge> edges;
  IdMap ids;
  InclusiveSums sums;
  ForEachPath(index, metric, [&](SampleId id, std::span<const RowId> path, size_t kept) {
    if (counts_calls) kept = 0;
    sums.LeaveFrom(kept);
    const size_t first = std::max<size_t>(1, counts_calls ? path.size() - 1 : kept);
    for (size_t depth = first; depth < path.size(); ++depth) {
      ids.Prefetch(PairKey(path[depth - 1], path[depth]));
    }
    for (size_t depth = first; depth < path.size(); ++depth) {
      if (path[depth - 1] == path[depth] && !counts_calls) continue;
      const uint32_t edge = ids.Add(PairKey(path[depth - 1], path[depth]), edges.size());
      if (edge == edges.size()) {
        edges.push_back({path[depth - 1], path[depth]});
        sums.Reserve(edges.size(), edges.size());
      }
      sums.Enter(depth, edge, edge);
    }
    sums.Add(metric.values[id]);
  });
  const std::vector<int64_t> values = sums.Finish();
  for (size_t i = 0; i < edges.size(); ++i) edges[i].value = values[i];
  std::ranges::sort(edges, {}, [](const CallEdge& edge) {
    return std::tuple(-edge.value, edge.caller, edge.callee);
  });
  return edges;
}

}  // namespace profd
