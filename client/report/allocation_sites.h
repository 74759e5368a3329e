#pragma once

#include <string>
#include <vector>

#include "client/report/views.h"
#include "profile/heap.h"

namespace profd {

// Formats as many of the ranked shares as fit, as in "a 60%, b 30%".
std::string ShowShares(const RowIndex& index, const std::vector<RowShare>& shares, int64_t total,
                       size_t width);

// Describes the callers of a function that allocates, in a line or two, with the --alloc-fn option
// that would charge them instead. Returns nothing for a function without callers.
std::vector<std::string> DescribeAllocationSite(const Scene& scene, const Metric& metric,
                                                RowId site);

}  // namespace profd
