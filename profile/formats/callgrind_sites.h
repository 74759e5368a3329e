#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "profile/formats/callgrind_events.h"
#include "profile/rows.h"

namespace profd {

// A line of a function: its own cost, or that of its calls of one callee.
struct CostSite {
  static constexpr RowId kSelf = ~RowId{0};
  RowId function = 0;
  RowId callee = kSelf;
  uint32_t line = 0;
  int64_t calls = 0;  // 0 unless they were counted.
  size_t id = 0;      // Its index before sorting, which is also the index of its costs.
};

struct CostSites {
  std::vector<CostSite> sites;
  std::vector<int64_t> costs;  // Every event's for each site, end to end.
  std::vector<int64_t> totals;
};

// `lines` are by LocationId. The row after the index's last is a synthetic root, which calls those
// outermost functions that have other callers too.
CostSites SumCostSites(const RowIndex& index, std::span<const uint32_t> lines,
                       std::span<const CallgrindEvent> events);

}  // namespace profd
