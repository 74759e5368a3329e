#pragma once

// --own-code: charging allocations and waits to the user's code, and saying where in it they are.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "profile/allocation_filter.h"
#include "profile/rows.h"

namespace profd {

// Moves each allocation to its nearest caller that is neither library code nor one of the filter's
// wrappers, and leaves it out if the filter ignores that caller. One that has no such caller stays,
// as do the runtimes' own blocks. It keeps every SampleId, and expands inlined frames.
void ChargeOwnCode(Profile& profile, const AllocationFilter& filter);

// Cuts the library code from between each wait's cause and the nearest caller that is the user's,
// and moves each release of a lock to that caller. It keeps every SampleId.
void ChargeWaitsToOwnCode(Profile& profile);

// By NodeId: the stack's innermost frame of the user's own script, chosen as for an allocation; or
// kRootNode if it has no frame of a script.
std::vector<NodeId> FindOwnScriptCallers(const Profile& profile);

// What the sample's allocations went through, such as std::string. Empty if they were direct.
std::string_view WentThrough(const Profile& profile, SampleId sample);

// A line on which a row allocates.
struct AllocationSite {
  FileId file = 0;
  uint32_t line = 0;
  std::string_view through;
  int64_t value = 0;
};

// Each row's, the largest first.
std::map<RowId, std::vector<AllocationSite>> SumAllocationSites(const RowIndex& index,
                                                                const Metric& metric);

// Such as shop.cc:27. Empty if the source is unknown.
std::string PlaceOf(const Profile& profile, const AllocationSite& site);

}  // namespace profd
