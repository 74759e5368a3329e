#pragma once

// A waiting thread's stack ends in a frame that names the cause, such as [wait: lock].

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/wait_cause.h"
#include "profile/heap.h"
#include "profile/rows.h"

namespace profd {

std::string WaitFrame(WaitCause cause);
// For such a frame, and for a name that NameWaitsAfterCallers has made.
std::optional<WaitCause> CauseInName(std::string_view function_name);
// By SampleId.
std::vector<std::optional<WaitCause>> FindCauses(const Profile& profile);

// By WaitCause.
using WaitSums = std::array<int64_t, Spellings(WaitCause{}).size()>;
WaitSums SumByCause(const Profile& profile);

// Renames each cause after the function above it, as in "lookup [wait: lock]", and puts it in that
// function's object and line. A table then has a row for each place that waits.
void NameWaitsAfterCallers(Profile& profile);

// Clears the idle waits, and keeps their sum in the profile's presentation.
void SetAsideIdleThreads(Profile& profile);

// For each row that waits for a lock, the rows that held it, the longest first.
std::map<RowId, std::vector<RowShare>> SumLockHolders(const RowIndex& index);

}  // namespace profd
