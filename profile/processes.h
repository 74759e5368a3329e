#pragma once

#include <cstdint>
#include <vector>

#include "profile/profile.h"

namespace profd {

// A process counts once, however many programs it ran. 0 if the profile names none.
uint64_t CountProcesses(const Profile& profile);

// By ProcessId.
std::vector<int64_t> SumByProcess(const Profile& profile, const Metric& metric);

}  // namespace profd
