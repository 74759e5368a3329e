#pragma once

// What reports say about waiting, beside their rows.

#include <string>
#include <vector>

#include "client/report/views.h"
#include "profile/heap.h"

namespace profd {

// The header's facts: the threads' time by cause, or without it a hint if they mostly waited.
std::vector<std::string> DescribeWaits(const Scene& scene);
// Empty unless idle threads were left out.
std::string DescribeIdleThreads(const Profile& profile, const Scale& scale);

// For screens that have no such header: a line of the causes, and one for each lock that matters.
std::vector<std::string> SummarizeWaits(const Profile& profile);

// A line for under a row that waits for a lock.
std::string DescribeLockHolders(const Scene& scene, const std::vector<RowShare>& holders,
                                int64_t waited_ns);

}  // namespace profd
