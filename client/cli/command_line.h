#pragma once

#include <string>
#include <vector>

#include "client/cli/invocation.h"
#include "client/cli/option_table.h"

namespace profd {

// `arguments` are those after the program's name. Throws a UsageError.
Invocation ParseArguments(const std::vector<CommandSpec>& commands,
                          std::vector<std::string> arguments);

}  // namespace profd
