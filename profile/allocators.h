#pragma once

#include <string_view>
#include <vector>

#include "profile/profile.h"

namespace profd {

// Returns, by FunctionId, the allocator that each function is part of, judging by its name, source
// path and object. A helper that can be recognized only by its callers gets kNone.
std::vector<Allocator> FindAllocatorFunctions(const Profile& profile);

// Such as glibc-malloc; empty for kNone and kOther.
std::string_view AllocatorGroupName(Allocator allocator);

}  // namespace profd
