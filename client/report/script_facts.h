#pragma once

#include <string>
#include <vector>

#include "client/report/views.h"

namespace profd {

// The header's facts: the script's own functions that take most of the CPU, with what they call in
// libraries, and the line on which each takes most.
std::vector<std::string> DescribeScripts(const Scene& scene);

}  // namespace profd
