#pragma once

// Helpers for starting another program.

#include <optional>
#include <string>
#include <vector>

#include "common/unique_fd.h"

namespace profd {

// Both ends close on exec.
struct Pipe {
  Pipe();
  UniqueFd reader;
  UniqueFd writer;
};

// The file that execvp would run.
std::optional<std::string> FindProgram(const std::string& name);

// An argv or envp that points into `strings`.
std::vector<char*> NullTerminated(const std::vector<std::string>& strings);

std::vector<std::string> CurrentEnvironment();

}  // namespace profd
