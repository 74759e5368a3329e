#pragma once

#include <string>

namespace profd {

std::string KernelRelease();
bool KernelIsAtLeast(int major, int minor);

// Each throws an Error if the running kernel lacks what profd needs.
void CheckKernelVersion();
void CheckKernelTypes();

}  // namespace profd
