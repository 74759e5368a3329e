#pragma once

#include <string>
#include <vector>

#include "profile/profile.h"

namespace profd {

// The JSON that page/data.js describes. `before` is null except in a diff.
std::string PageData(const Profile& profile, const Profile* before, const std::string& metric,
                     const std::vector<std::string>& facts);

}  // namespace profd
