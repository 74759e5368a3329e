#pragma once

#include <span>

#include "daemon/report/recorded.h"
#include "daemon/report/trust.h"

namespace profd {

// Every caveat of a recording: those that its sources noted, and those that its losses imply.
// `tallies` are those of its images, in order.
Trust Assess(const Recorded& recorded, std::span<const Tally::Contents> tallies);

}  // namespace profd
