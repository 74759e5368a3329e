#pragma once

// --fail-above: whether a diff passes, and what else its reader should know.

#include <string>
#include <vector>

#include "client/report/view_options.h"
#include "profile/diff.h"

namespace profd {

// Whether the total grew by more than `percent`, and its growth or some row's is beyond the noise.
bool GrewPast(const Diff& diff, double percent);

// One line on a diff that GrewPast the threshold, with the row to look at first. `after` is the new
// side, which has that row's source line.
std::string DescribeFailure(const Diff& diff, const Profile& after, const ViewOptions& options);
std::string DescribePass(const Diff& diff, double percent);

// Warns of the exact metrics that grew past the threshold but were not judged.
std::vector<Warning> MentionOtherGrowth(const Profile& before, const Profile& after,
                                        const Diff& judged, const ViewOptions& options);

}  // namespace profd
