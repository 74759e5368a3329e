#pragma once

#include <string>
#include <string_view>

#include "profile/profile.h"
#include "profile/rows.h"

namespace profd {

// Sorted lines of `root;...;leaf VALUE`. Frames are rows of the key's kind; a process, thread or
// label goes before the functions.
std::string WriteFolded(const Profile& profile, const Metric& metric, const RowKey& key);

// The values become the metric `samples`. Throws an Error that gives the line.
Profile ReadFolded(std::string_view text);

}  // namespace profd
