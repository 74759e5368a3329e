#pragma once

#include <string>
#include <string_view>

#include "profile/profile.h"

namespace profd {

// Writes every metric as an event. If `metric` is given, writes it first, followed by the others of
// its kind (heap or not). Inlined frames must have been expanded.
std::string WriteCallgrind(const Profile& profile, std::string_view metric);

}  // namespace profd
