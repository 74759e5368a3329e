#pragma once

#include <memory>

#include "daemon/sources/kernel/kernel.h"

namespace profd {

// False for an ordinary user, and for a root that a container or a user namespace confines.
bool MayUseBpf();

// Loads the BPF programs and their maps. Nothing is pinned, so all of it goes when the daemon does.
// Throws an Error that names the remedy if privileges or the kernel fall short.
std::unique_ptr<Kernel> LoadBpfKernel();

}  // namespace profd
