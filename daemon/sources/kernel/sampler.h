#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "common/record_options.h"
#include "common/unique_fd.h"
#include "daemon/sources/kernel/kernel.h"

namespace profd {

bool CanCountCycles();

// Resolves kBest. Throws if the machine lacks the event.
CpuEvent ChooseEvent(const Kernel& kernel, CpuEvent wanted);
std::string_view EventName(CpuEvent event);

// Runs the program for a recording on every CPU, for as long as the descriptors are open.
std::vector<UniqueFd> OpenSamplers(int program, uint32_t recording, CpuEvent event,
                                   uint32_t frequency);

}  // namespace profd
