#pragma once

// Brings a child to the point where its libraries are mapped and none of their code has run.

#include <sys/types.h>

#include <string>

namespace profd {

// Starts tracing a child that has not yet executed `program`. Returns false if tracing is refused,
// or if it would disable the program's set-user-ID bit or file capabilities.
bool BeginTracing(pid_t child, const std::string& program);

// Returns false if the child ended first. It is not reaped.
bool RunToFirstInstructions(pid_t child);

void EndTracing(pid_t child);

}  // namespace profd
