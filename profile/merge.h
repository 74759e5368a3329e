#pragma once

#include <vector>

#include "profile/profile.h"

namespace profd {

// The sum of one or more profiles. A metric that only some of them have is partial.
Profile MergeProfiles(std::vector<Profile> profiles);

}  // namespace profd
