#pragma once

// profctl's commands. Each returns the exit code, or throws.

#include "client/cli/invocation.h"

namespace profd {

int DoAttach(const Invocation& invocation);
int DoRun(const Invocation& invocation);
int DoDetach(const Invocation& invocation);
int DoList(const Invocation& invocation);
int DoStatus(const Invocation& invocation);
int DoDoctor(const Invocation& invocation);
int DoReport(const Invocation& invocation);
int DoDiff(const Invocation& invocation);
int DoTop(const Invocation& invocation);

}  // namespace profd
