#pragma once

#include <string>

#include "profile/diff.h"

namespace profd {

// Returns one line on why the diff fails --fail-above, or nothing if it passes. It fails if the
// total grew by more than `percent`, and the growth of the total or of some row exceeds the noise.
std::string JudgeDiff(const Diff& diff, double percent);

}  // namespace profd
