#pragma once

#include "daemon/report/recorded.h"
#include "daemon/report/trust.h"

namespace profd {

// Every caveat of a recording: those that its sources noted, and those that its losses imply.
Trust Assess(const Recorded& recorded);

// Counts from windows cannot be added to the library's totals. Where a recording has both, this
// marks the former to be left out. Call it before Assess.
void LeaveOutWindowsBesideTotals(Recorded& recorded);

// `began_ns` is how long after the start of the recording the windows began.
void NoteLateWindows(Recorded& recorded, int64_t began_ns);

void NoteUnnamedJitCode(const Recorded& recorded, const Profile& profile, Trust& trust);

}  // namespace profd
