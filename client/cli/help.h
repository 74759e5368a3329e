#pragma once

#include <string>
#include <vector>

#include "client/cli/option_table.h"

namespace profd {

std::string ProgramHelp(const std::vector<CommandSpec>& commands);
std::string CommandHelp(const CommandSpec& command);

}  // namespace profd
