#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace profd {

// Where a spawned helper finds the socket that it was given.
inline constexpr int kHelperSocket = 3;

// Starts a helper process that has `socket` and no other descriptor of ours. In a session of its
// own it has no terminal, and gets none of a terminal's signals. It inherits no environment, which
// may hold secrets. The first argument is its name.
pid_t SpawnHelper(const std::string& program, std::vector<std::string> arguments, int socket);

}  // namespace profd
