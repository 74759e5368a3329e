#pragma once

#include <string>
#include <vector>

#include "profile/profile.h"

namespace profd {

// The header's facts about RSS. `is_whole` says that no filter has taken stacks from the heap.
std::vector<std::string> DescribeRss(const Profile& profile, bool is_whole);

}  // namespace profd
