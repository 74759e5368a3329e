#pragma once

#include <string>
#include <string_view>

#include "profile/profile.h"

namespace profd {

// Every metric as an event; or if `metric` is named, it and then the others of its kind. Inlined
// frames must have been expanded.
std::string WriteCallgrind(const Profile& profile, std::string_view metric);

}  // namespace profd
