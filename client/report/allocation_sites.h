#pragma once

#include <string>
#include <vector>

#include "client/report/views.h"
#include "profile/heap.h"
#include "profile/own_code.h"

namespace profd {

// Formats as many of the ranked shares as fit, as in "a 60%, b 30%".
std::string ShowShares(const RowIndex& index, const std::vector<RowShare>& shares, int64_t total,
                       size_t width);

// As in "at shop.cc:27 (std::vector) 60%, shop.cc:25 40%". Empty if nothing is known.
std::string ShowPlaces(const Profile& profile, const std::vector<AllocationSite>& places,
                       size_t width);

// Describes a function that allocates, in a line or two: where it does so, or who calls it. For a
// wrapper it gives the --alloc-fn option that would charge its callers instead.
std::vector<std::string> DescribeAllocationSite(const Scene& scene, const Metric& metric,
                                                RowId site,
                                                const std::vector<AllocationSite>& places);

}  // namespace profd
