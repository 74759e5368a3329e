#include "profile/call_tree.h"

#include <algorithm>
#include <tuple>

#include "profile/metrics.h"

namespace profd {

void CallTreeBuilder::Add(std::span<const RowId> path, int64_t value) {
  uint32_t node = 0;
  tree_[node].cost.inclusive += value;
  for (const RowId row : path) {
    const auto [child, added] = children_.try_emplace({node, row}, tree_.size());
    if (added) {
      tree_[node].children.push_back(child->second);
      tree_.push_back({.row = row});
    }
    node = child->second;
    tree_[node].cost.inclusive += value;
  }
  tree_[node].cost.self += value;
}

CallTree CallTreeBuilder::Finish() {
  for (CallNode& node : tree_) {
    std::ranges::sort(node.children, {}, [&](uint32_t child) {
      return std::pair(-tree_[child].cost.inclusive, child);
    });
  }
  return std::move(tree_);
}

CallTree BuildCallTree(const RowIndex& index, const Metric& metric,
                       const std::function<bool(RowId, size_t)>& is_last) {
  const std::vector<Sample>& samples = index.profile().samples;
  CallTreeBuilder builder;
  std::vector<RowId> path;
  for (SampleId id = 0; id < samples.size(); ++id) {
    if (metric.values[id] == 0) continue;
    index.GetPath(samples[id], path);
    std::ranges::reverse(path);
    size_t depth = 0;
    while (depth + 1 < path.size() && !is_last(path[depth], depth)) ++depth;
    builder.Add(std::span(path).first(depth + 1), metric.values[id]);
  }
  return builder.Finish();
}

std::vector<CallEdge> SumEdges(const RowIndex& index, const Metric& metric) {
  struct Sum {
    int64_t value = 0;
    SampleId last_seen = ~SampleId{0};
  };
  const std::vector<Sample>& samples = index.profile().samples;
  const bool counts_calls = metric.name == kCalls;
  absl::flat_hash_map<std::pair<RowId, RowId>, Sum> sums;
  std::vector<RowId> path;
  for (SampleId id = 0; id < samples.size(); ++id) {
    if (metric.values[id] == 0) continue;
    index.GetPath(samples[id], path);
    if (counts_calls && path.size() > 2) path.resize(2);
    for (size_t i = 1; i < path.size(); ++i) {
      if (path[i] == path[i - 1] && !counts_calls) continue;
      Sum& sum = sums[{path[i], path[i - 1]}];
      if (std::exchange(sum.last_seen, id) != id) sum.value += metric.values[id];
    }
  }
  std::vector<CallEdge> edges;
  edges.reserve(sums.size());
  for (const auto& [ends, sum] : sums) edges.push_back({ends.first, ends.second, sum.value});
  std::ranges::sort(edges, {}, [](const CallEdge& edge) {
    return std::tuple(-edge.value, edge.caller, edge.callee);
  });
  return edges;
}

}  // namespace profd
