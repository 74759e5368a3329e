#pragma once

#include <string>

#include "profile/diff.h"

namespace profd {

// Why the diff fails a gate of `percent`, in one line; empty if it passes. It fails if the total
// grew by more than that, and the growth of the total or of some row is beyond the noise.
std::string JudgeDiff(const Diff& diff, double percent);

}  // namespace profd
