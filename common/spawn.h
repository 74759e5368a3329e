#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace profd {

// Where a spawned helper finds the socket that it was given.
inline constexpr int kHelperSocket = 3;

// Starts a helper process that inherits `socket` and no other descriptor. It runs in a new session,
// so it has no terminal and gets no terminal signals. Its environment is empty, because ours may
// hold secrets. The first argument is its name.
pid_t SpawnHelper(const std::string& program, std::vector<std::string> arguments, int socket);

}  // namespace profd
