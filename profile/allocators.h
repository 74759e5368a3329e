#pragma once

#include <string_view>
#include <vector>

#include "profile/profile.h"

namespace profd {

// By FunctionId: the allocator that each function is part of, judged by its name, its source path
// and its object. It is kNone for helpers that only their callers give away.
std::vector<Allocator> FindAllocatorFunctions(const Profile& profile);

// Such as glibc-malloc; empty for kNone and kOther.
std::string_view AllocatorGroupName(Allocator allocator);

}  // namespace profd
