#pragma once

#include <string>
#include <vector>

#include "client/cli/invocation.h"

namespace profd {

// `arguments` are those after the program's name. Throws a UsageError.
Invocation ParseCommandLine(std::vector<std::string> arguments);

}  // namespace profd
