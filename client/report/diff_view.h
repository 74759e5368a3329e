#pragma once

#include <string>

#include "profile/diff.h"

namespace profd {

// Such as +12.5%.
std::string ShowGrowth(const Change& change);

// How the total changed, in one sentence that is safe to print.
std::string DescribeTotal(const Diff& diff);

}  // namespace profd
