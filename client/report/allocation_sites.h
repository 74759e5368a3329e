#pragma once

#include <string>
#include <vector>

#include "client/report/views.h"
#include "profile/heap.h"

namespace profd {

// "a 60%, b 30%": as many of the ranked shares as fit.
std::string ShowShares(const RowIndex& index, const std::vector<RowShare>& shares, int64_t total,
                       size_t width);

// A line or two on who feeds a function that allocates, with the --alloc-fn that would charge them
// instead. Nothing for a function without callers.
std::vector<std::string> DescribeAllocationSite(const Scene& scene, const Metric& metric,
                                                RowId site);

}  // namespace profd
