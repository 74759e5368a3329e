#pragma once

#include <cstddef>
#include <string>

#include "profile/profile.h"

namespace profd {

// A massif file holds one process: the one whose heap grew largest. `threshold` is in percent.
// Inlined frames must have been expanded.
std::string WriteMassif(const Profile& profile, double threshold, size_t depth);

}  // namespace profd
