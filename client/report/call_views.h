#pragma once

#include <cstddef>
#include <vector>

#include "client/report/views.h"
#include "profile/heap.h"

namespace profd {

struct TreeLine {
  RowId row = 0;
  Cost cost;
  size_t depth = 0;  // 0 for the outermost.
};

// The call tree, depth first, without the nodes under `threshold` percent or past `depth`.
struct PrunedTree {
  std::vector<TreeLine> lines;
  size_t too_small = 0;  // This and the next count the branches that were left out.
  size_t too_deep = 0;
};

PrunedTree PruneTree(const Scene& scene, double threshold, size_t depth);

struct Neighbours {
  RowId row = 0;
  Cost cost;
  std::vector<RowShare> callers;  // Both lists have the largest share first.
  std::vector<RowShare> callees;
};

// For each row that matches --callers.
std::vector<Neighbours> FindNeighbours(const Scene& scene);

}  // namespace profd
