#pragma once

// Brings a child to the point where its libraries are mapped and none of their code has run.

#include <sys/types.h>

#include <string>

namespace profd {

// Becomes the tracer of a child that has yet to exec `program`. False if that is refused, or would
// cost the program its set-user-ID or file capabilities.
bool BeginTracing(pid_t child, const std::string& program);

// False if the child ended first; it is then left to be reaped.
bool RunToFirstInstructions(pid_t child);

void EndTracing(pid_t child);

}  // namespace profd
