#pragma once

#include <string>

#include "daemon/library/inject/safe_point.h"
#include "daemon/library/remote_process.h"

namespace profd {

// Loads the library into a running process, by having one of its threads call dlopen at a safe
// point. The other threads run on. Throws an Error with the reason if it cannot be done safely.
void Inject(const RemoteProcess& process, const std::string& library, const CodeKnowledge& code);

}  // namespace profd
