#pragma once

// Changes to a profile's stacks. Each keeps every SampleId.

#include <string>
#include <string_view>
#include <vector>

#include "profile/allocation_filter.h"
#include "profile/pattern.h"
#include "profile/profile.h"

namespace profd {

// Gives every inlined function a frame of its own, so that each location has one line.
void ExpandInlinedFrames(Profile& profile);

// The function that was running at a location.
inline const Function& InnermostFunction(const Profile& profile, LocationId location) {
  return profile.functions[profile.locations[location].lines.front().function];
}

// Sets `marks[id]` for each sample with a function, source file or object that matches.
void MarkMatchingSamples(const Profile& profile, const Pattern& pattern, std::vector<bool>& marks);

// Leaves the marked samples without stacks, values, sizes and holdings.
void ClearSamples(Profile& profile, const std::vector<bool>& marks);

// One sample may carry both CPU time and allocations. This moves the metrics that do not stay to a
// new one.
void SplitOffOtherMetrics(Profile& profile, SampleId id, bool (*stays)(std::string_view metric));

// Clears the samples of profd's own probes, and keeps their CPU time in the profile's presentation.
void SetAsideTracing(Profile& profile);

// Applies --alloc-fn, --ignore-fn and --alloc-in to the heap metrics. The totals of snapshots stay.
// Throws an Error if no object answers to one of `libraries`.
void RefilterAllocations(Profile& profile, const AllocationFilter& filter,
                         const std::vector<std::string>& libraries);

}  // namespace profd
