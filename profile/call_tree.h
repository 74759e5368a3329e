#pragma once

#include <cstdint>
#include <vector>

#include "profile/rows.h"

namespace profd {

struct CallNode {
  RowId row = 0;  // Means nothing in the root.
  Cost cost;
  std::vector<uint32_t> children;  // Into the tree, the largest first.
};

// Node 0 is the root, whose inclusive cost is the total. A parent comes before its children.
using CallTree = std::vector<CallNode>;

// Outermost callers first; or if `inverted`, leaves first.
CallTree BuildCallTree(const RowIndex& index, const Metric& metric, bool inverted = false);

struct CallEdge {
  RowId caller = 0;
  RowId callee = 0;
  int64_t value = 0;
};

// The largest first. Only a callee's outermost call on a stack is charged, so the edges into a
// row never add up to more than its inclusive cost. For `calls`, an edge has its own calls.
std::vector<CallEdge> SumEdges(const RowIndex& index, const Metric& metric);

}  // namespace profd
