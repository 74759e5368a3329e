#pragma once

#include "daemon/report/recorded.h"
#include "daemon/report/trust.h"

namespace profd {

// Notes the frames and objects of Python's that the profile lacks.
void AssessScripts(const Recorded& recorded, const Profile& profile, Trust& trust);

}  // namespace profd
