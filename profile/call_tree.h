#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "profile/rows.h"

namespace profd {

struct CallNode {
  RowId row = 0;  // Unused in the root.
  Cost cost;
  std::vector<uint32_t> children;  // Indexes into the tree, with the largest child first.
};

// Node 0 is the root, whose inclusive cost is the total. A parent comes before its children.
using CallTree = std::vector<CallNode>;

// Outermost callers first. A path ends at its first row for which `is_last` holds, given its depth.
CallTree BuildCallTree(const RowIndex& index, const Metric& metric,
                       const std::function<bool(RowId, size_t)>& is_last);

struct CallEdge {
  RowId caller = 0;
  RowId callee = 0;
  int64_t value = 0;
};

// Returns the edges with the largest first. A stack counts once on each edge that it contains, and
// a row's calls to itself are left out. For `calls`, an edge counts exactly the calls made along
// it, including recursive ones.
std::vector<CallEdge> SumEdges(const RowIndex& index, const Metric& metric);

}  // namespace profd
