#pragma once

#include "daemon/report/recorded.h"
#include "daemon/report/trust.h"

namespace profd {

// Every caveat of a recording: those that its sources noted, and those that its losses imply.
Trust Assess(const Recorded& recorded);

}  // namespace profd
