#pragma once

#include <string>
#include <vector>

#include "profile/pattern.h"
#include "profile/profile.h"

namespace profd {

struct Group {
  std::string name;
  Pattern pattern;  // For a function's name, or the file name of its shared library.
};

// From NAME=REGEX; throws a UsageError.
Group ParseGroup(const std::string& text);

// Replaces each run of a group's frames by one frame, <NAME>; the first group that matches wins.
// With `allocators`, an allocator and all that runs beneath it become one frame too. No value and
// no SampleId changes. Inlined frames are expanded.
void FoldGroups(Profile& profile, const std::vector<Group>& groups, bool allocators);

}  // namespace profd
